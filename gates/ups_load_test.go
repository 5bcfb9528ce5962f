package gates

import (
	"errors"
	"testing"
	"time"
)

func TestAPointKeepsTheHighestLoadOfTheUPS(t *testing.T) {
	play(t, "three points", func(t *testing.T, s *scene) {
		h := s.open(guarded(), Options{})
		ctx, stop := h.Guard(t.Context())
		defer stop()
		point := func(length time.Duration) *float64 {
			w := h.Watch()
			time.Sleep(length)
			w.Stop()
			return w.HighestUPSLoadPct(ctx)
		}
		s.after(3*time.Second, func() { s.ups.LoadPct = new(70.0) })
		s.after(7*time.Second, func() { s.ups.LoadPct = new(40.0) })
		if load := point(11 * time.Second); load == nil || *load != 70 {
			t.Errorf("a peak within the point: %v", load)
		}
		if load := point(time.Millisecond); load == nil || *load != 40 {
			t.Errorf("a point between two of the guard's readings: %v", load)
		}
		s.set(func() { s.ups.LoadPct, s.upsErr = nil, errors.New("DATA-STALE") })
		if load := point(5 * time.Second); load != nil {
			t.Errorf("a UPS that cannot be read: %v", *load)
		}
	})
}
