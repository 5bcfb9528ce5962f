package lab

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// recorder notes how a test would have ended.
type recorder struct {
	testing.TB
	outcome string
}

func (r *recorder) Fatal(...any) { r.outcome = "failed"; runtime.Goexit() }
func (r *recorder) Skip(...any)  { r.outcome = "skipped"; runtime.Goexit() }

// outcome returns what find returned, or how it ended the test.
func outcome(t *testing.T, find func(testing.TB, string) string, name string) string {
	r, done := &recorder{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		r.outcome = find(r, name)
	}()
	<-done
	return r.outcome
}

func TestWhatIsMissingSkipsAUserAndFailsCI(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "present")
	if err := os.WriteFile(file, nil, 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	t.Setenv("PAIRSWEEP_TRACES", dir)
	t.Setenv("present", file)
	t.Setenv("absent", "")
	finders := map[string]func(testing.TB, string) string{"Need": Need, "Program": Program, "Trace": Trace}
	for ci, want := range map[string]string{"": "skipped", "true": "failed"} {
		t.Setenv("CI", ci)
		for name, find := range finders {
			if got := outcome(t, find, "present"); got != file {
				t.Errorf("CI=%s %s(present) = %q, want %q", ci, name, got, file)
			}
			if got := outcome(t, find, "absent"); got != want {
				t.Errorf("CI=%s %s(absent) = %q, want %q", ci, name, got, want)
			}
		}
	}
}
