// Package gates checks the machine before, during and after a run.
package gates

import (
	"context"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// Options are the facts of a run that the gates need.
type Options struct {
	KitDir, OutDir     string
	Ports, EnginePorts []int
	OpenFiles          int
	NVMLPath           string
}

// Host is the machine under a run.
type Host struct{}

// Card identifies the card.
type Card struct{ Label, Name, UUID, BusID string }

// Engine is an engine that is ready.
type Engine struct {
	PID, Port int
	Booted    bool
	OnCard    *bool
}

// Halt is why the guard stopped a run.
type Halt struct{ Gate rows.Gate }

// Watch follows one point.
type Watch struct{}

func unread(id string) []rows.Gate {
	return []rows.Gate{{ID: id, Result: rows.GateUnavailable, Reading: "not read"}}
}

func (h *Halt) Error() string                                              { return string(h.Gate.Reading) }
func Open(prereg.Gates, Options) *Host                                     { return &Host{} }
func HasCard() bool                                                        { return false }
func (h *Host) Close() error                                               { return nil }
func (h *Host) Card() *Card                                                { return nil }
func (h *Host) BeforeRun(context.Context) []rows.Gate                      { return unread("disk") }
func (h *Host) Fits(_, _ *int64, _, _ *int) []rows.Gate                    { return unread("fit") }
func (h *Host) BeforeBoot(context.Context, bool, func(string)) []rows.Gate { return unread("disk") }
func (h *Host) AfterReady(context.Context, Engine) []rows.Gate             { return unread("resident") }
func (h *Host) AfterStop(context.Context, Engine, error) []rows.Gate       { return unread("gone") }
func (h *Host) Guard(ctx context.Context) (context.Context, func())        { return context.WithCancel(ctx) }
func (h *Host) Watch() *Watch                                              { return &Watch{} }
func (w *Watch) Stop() (*rows.Board, []rows.Sample, []rows.Fault)          { return nil, nil, nil }
func (h *Host) PowerW() *float64                                           { return nil }
