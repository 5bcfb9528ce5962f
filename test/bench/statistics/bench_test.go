package main

import (
	"testing"

	"github.com/pairsweep/pairsweep/internal/trace"
)

func BenchmarkSweep(b *testing.B) {
	s := cardTimeSettings()[0]
	w, err := newWorld(b.Context(), s.system, trace.Builtin, 20)
	if err != nil {
		b.Fatal(err)
	}
	for seed := uint64(0); b.Loop(); seed++ {
		w.sweep(s, method{stopsEarly: true}, seed)
	}
}
