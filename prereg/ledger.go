package prereg

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/pairsweep/pairsweep/internal/fault"
)

// Attempt is a run that began under a seal. The ledger is a file on the
// author's disk, so a list of attempts is self-reported.
type Attempt struct {
	RunID      string
	StartedUTC time.Time
	// Ended is how it ended, or "unknown" if it never said.
	Ended string
}

const (
	endedUnknown = "unknown"
	endedRefused = "refused" // a gate said no, so nothing was measured
)

// entry is a line of the ledger: a start, which names its seal, or an end.
type entry struct {
	RunID      string    `json:"run_id"`
	UTC        time.Time `json:"utc"`
	SealSHA256 string    `json:"started_under,omitempty"`
	Ended      string    `json:"ended,omitempty"`
}

// The ledger lies outside the seal's folder, so that sealing afresh does not clear it.
func (d *Document) ledgerPath() string { return d.Path + ".ledger" }

// Begin records a start in the ledger and returns the other attempts, oldest
// first. A resumed run begins again under its own id. Without a seal it does nothing.
func (d *Document) Begin(runID string, now time.Time) (earlier []Attempt, err error) {
	if !d.Sealed() {
		return nil, nil
	}
	var seal sealRecord
	a, err := readRecord(os.DirFS(d.sealDir()), sealFile, sealFormat, &seal.Header, &seal, map[string][]byte{})
	if err != nil {
		return nil, fault.Refused.Errorf("the seal %s is damaged: %w", d.sealDir(), err)
	}
	unlock, err := d.lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	entries, err := d.readLedger()
	if err != nil {
		return nil, err
	}
	if err := d.appendLedger(entry{RunID: runID, UTC: now.UTC(), SealSHA256: a.SHA256}); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(attempts(entries), func(a Attempt) bool { return a.RunID == runID }), nil
}

// End records how a run ended. One that ended "refused" does not count as
// data when an amendment is made. Without a seal it does nothing.
func (d *Document) End(runID, how string, now time.Time) error {
	if !d.Sealed() {
		return nil
	}
	unlock, err := d.lock()
	if err != nil {
		return err
	}
	defer unlock()
	return d.appendLedger(entry{RunID: runID, UTC: now.UTC(), Ended: how})
}

func attempts(entries []entry) (all []Attempt) {
	place := map[string]int{}
	for _, e := range entries {
		i, known := place[e.RunID]
		if !known {
			i, place[e.RunID] = len(all), len(all)
			all = append(all, Attempt{RunID: e.RunID, StartedUTC: e.UTC})
		}
		if all[i].Ended = e.Ended; e.Ended == "" {
			all[i].Ended = endedUnknown
		}
	}
	return all
}

// measured reports whether any start under the seal was not refused.
func measured(entries []entry, seal string) bool {
	open := map[string]int{}
	for _, e := range entries {
		if e.SealSHA256 == seal {
			open[e.RunID]++
		} else if e.Ended == endedRefused && open[e.RunID] == 1 {
			delete(open, e.RunID)
		}
	}
	return len(open) > 0
}

// lock keeps other processes from the seal and the ledger until unlock is called.
// The ledger is the lock because, unlike the protocol, nothing ever replaces it.
func (d *Document) lock() (unlock func(), err error) {
	l := flock.New(d.ledgerPath(), flock.SetFlag(os.O_RDWR|os.O_CREATE), flock.SetPermissions(0o644))
	if err := l.Lock(); err != nil {
		return nil, fmt.Errorf("cannot lock the ledger of %s: %w", d.Path, err)
	}
	return func() { _ = l.Close() }, nil
}

func (d *Document) readLedger() ([]entry, error) {
	data, err := os.ReadFile(d.ledgerPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var entries []entry
	for i, line := range bytes.Split(data, []byte("\n")) {
		var e entry
		// A crash leaves the start of a line, or zeros. The call that wrote it
		// never returned, so no run began and no end is known.
		switch err := json.NewDecoder(bytes.NewReader(bytes.Trim(line, "\x00"))).Decode(&e); {
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		case err != nil || e.RunID == "":
			return nil, fault.Refused.Errorf("%s:%d is not a ledger entry: restore the file", d.ledgerPath(), i+1)
		default:
			entries = append(entries, e)
		}
	}
	return entries, nil
}

func (d *Document) appendLedger(e entry) error {
	if e.RunID == "" {
		return errors.New("a ledger entry needs a run id")
	}
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	f, err := os.OpenFile(d.ledgerPath(), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return fmt.Errorf("cannot write the ledger: %w", err)
	}
	defer f.Close()
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	last := []byte("\n")
	if size > 0 {
		if _, err := f.ReadAt(last, size-1); err != nil {
			return err
		}
	}
	if last[0] != '\n' { // close a torn line
		line = append([]byte("\n"), line...)
	}
	if _, err := f.Write(append(line, '\n')); err != nil {
		return err
	}
	return errors.Join(f.Sync(), syncFolder(filepath.Dir(d.Path)))
}
