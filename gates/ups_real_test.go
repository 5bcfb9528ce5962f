//go:build real

package gates

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/renameio/v2"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
	"github.com/pairsweep/pairsweep/test/lab"
)

func TestRealUPS(t *testing.T) {
	// Debian keeps the programs here; the upsd on its PATH is a wrapper that reads /etc/nut.
	t.Setenv("PATH", "/lib/nut:/usr/libexec/nut:"+os.Getenv("PATH"))
	upsd, dummy := lab.Program(t, "upsd"), lab.Program(t, "dummy-ups")
	account, err := user.Current()
	must(t, err)
	dir := t.TempDir()
	for _, variable := range []string{"NUT_CONFPATH", "NUT_STATEPATH", "NUT_ALTPIDPATH", "NUT_PIDPATH"} {
		t.Setenv(variable, dir)
	}
	l, port := listen(t)
	l.Close()
	write(t, filepath.Join(dir, "upsd.conf"), fmt.Sprintf("LISTEN 127.0.0.1 %d\n", port))
	write(t, filepath.Join(dir, "upsd.users"), "")
	write(t, filepath.Join(dir, "ups.conf"), "pollinterval = 1\n[desk]\ndriver = dummy-ups\nport = desk.seq\n")
	set := func(variables string) {
		must(t, renameio.WriteFile(filepath.Join(dir, "desk.seq"), []byte(variables), 0o644))
	}
	gates := func(name string, maxLoadPct float64) prereg.Gates {
		return prereg.Gates{UPS: &prereg.UPSGate{Name: name, Address: l.Addr().String(), MaxLoadPct: &maxLoadPct}}
	}
	h := Open(gates("desk", 80), Options{})
	defer h.Close()
	// The driver takes a moment to read its file again.
	settled := func(reading string) (all []rows.Gate) {
		await(t.Context(), time.Minute, func() bool {
			all = h.upsGates(t.Context())
			return strings.Contains(string(all[0].Reading), reading)
		})
		return all
	}
	expect(t, h.BeforeRun(t.Context()), "ups", unread, "cannot be reached")

	set("ups.status: OL\n")
	spawn(t, exec.Command(dummy, "-a", "desk", "-F", "-u", account.Username))
	await(t.Context(), time.Minute, func() bool {
		_, err := os.Stat(filepath.Join(dir, "dummy-ups-desk"))
		return err == nil
	})
	spawn(t, exec.Command(upsd, "-F", "-u", account.Username))
	expect(t, settled("status OL, load unknown"), "ups", unread, "max_load_pct: 0")
	expect(t, beforeRun(t, gates("desk", 0), Options{}), "ups", passes)
	expect(t, beforeRun(t, gates("rack", 80), Options{}), "ups", unread, "UNKNOWN-UPS")

	for _, c := range []struct{ variables, says string }{
		{"ups.status: OL\nups.load: 85\n", "load 85%, over the limit of 80%"},
		{"ups.status: OB DISCHRG\nups.load: 40\n", "on battery"},
	} {
		set("ups.status: OL CHRG\nups.load: 023.4\n")
		expect(t, settled("status OL CHRG, load 23.4%"), "ups", passes)
		ctx, stop := h.Guard(t.Context())
		t.Cleanup(stop)
		set(c.variables)
		expect(t, awaitHalt(ctx, t, time.Minute), "ups", refuses, c.says)
		stop()
		expect(t, h.BeforeBoot(t.Context(), true, nil), "ups", refuses, c.says)
	}
}
