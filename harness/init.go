package harness

import (
	"fmt"
	"strings"
	"time"

	"github.com/pairsweep/pairsweep/engines"
	"github.com/pairsweep/pairsweep/gates"
	"github.com/pairsweep/pairsweep/internal/fault"
	"github.com/pairsweep/pairsweep/internal/plan/templates"
	"github.com/pairsweep/pairsweep/prereg"
)

// Engines is what a new protocol is to measure. With no URL and no Model it is the simulated engine.
type Engines struct {
	// URL is a running engine, and URLB a second to compare with it.
	URL, URLB string
	// Model is booted in containers when there is no URL.
	Model, Engine, Image string
	// Args is split as a shell would split it.
	Args             string
	APIKeyEnv, Trace string
	CapacityTokens   int
	// NoGPU leaves out the card's gates.
	NoGPU bool
	// Variants lists arms as NAME=ARGS or NAME=URL, with spaces, commas, semicolons or lines between, or as a JSON array.
	// ImageB is the candidate of a regression gate.
	Variants, ImageB string
	// HeadersEnv lists NAME=VARIABLE, with commas between. It, CAFile and Route are for a gateway.
	HeadersEnv, CAFile, Route string
	// TTFT and TPOT set the SLO. Users makes the load one of users, whose waits Think and MaxThink shape.
	TTFT, TPOT, Think, MaxThink time.Duration
	Users                       bool
	PricePerHourUSD             float64
}

// Init returns the text of a commented protocol from a template: "capacity", "compare", "regression",
// "users", "sprint53", "hit-price", "hit-rate", "shared-prompt" or "a-a".
func Init(template string, e Engines) (_ []byte, err error) {
	defer fault.Classify(&err)
	variants, err := templates.SplitVariants(e.Variants, e.Engine)
	if err != nil {
		return nil, err
	}
	o := templates.Options{
		URL: templates.WithScheme(e.URL), URLB: templates.WithScheme(e.URLB), Model: e.Model, Engine: e.Engine, Image: e.Image,
		Args: e.Args, APIKeyEnv: e.APIKeyEnv, Trace: e.Trace, CapacityTokens: e.CapacityTokens,
		Variants: variants, ImageB: e.ImageB, CAFile: e.CAFile, Route: e.Route, HeadersEnv: map[string]string{},
		TTFT: e.TTFT, TPOT: e.TPOT, Think: e.Think, MaxThink: e.MaxThink, Users: e.Users, PricePerHourUSD: e.PricePerHourUSD,
	}
	for header := range strings.FieldsFuncSeq(e.HeadersEnv, func(r rune) bool { return r == ',' || r == ' ' }) {
		name, variable, _ := strings.Cut(header, "=") // the protocol's own check reports one with no variable
		o.HeadersEnv[name] = variable
	}
	// This machine's card says nothing of an engine that runs elsewhere.
	_, local := localPort(o.URL)
	_, localB := localPort(o.URLB)
	boots := o.URL == "" && !o.VariantsAreURLs() && (o.Model != "" || template == prereg.BenchSharedPrompt) && o.Engine != "sim"
	o.Card = !e.NoGPU && (boots || local && (o.URLB == "" || localB) && gates.HasCard())

	text, err := templates.Render(template, o)
	if err != nil {
		return nil, err
	}
	doc, err := prereg.Parse(template, text)
	if err != nil {
		return nil, err
	}
	for _, arm := range doc.Protocol.Arms {
		if key, err := engines.Validate(arm); err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
	}
	return text, nil
}
