package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pairsweep/pairsweep/rows"
)

const (
	// A verdict takes this many tokens, of which no request may hold over this share.
	leastTokens, mostOfOne = 10_000, 0.25
	// Two shares within agreePP points agree, and two under lowShare are both low.
	agreePP, lowShare = 2.0, 0.05
	// prefillerConnector passes the prefiller's cached tokens on in the response.
	prefillerConnector = "nixlv2"
)

// checkComparable asks whether the two sides count the same thing.
func (r *reading) checkComparable() {
	f := r.facts
	differ := func(format string, args ...any) {
		r.Comparable = new(false)
		r.note(format, args...)
	}
	for _, m := range r.servers {
		if size := int(m.Gauges[BlockSize]); size > 0 && !slices.Contains(r.ServerBlockSizes, size) {
			r.ServerBlockSizes = append(r.ServerBlockSizes, size)
		}
	}
	if f.Tokenizer != "" && f.BlockSize > 0 && len(r.ServerBlockSizes) > 0 {
		r.Comparable = new(true)
	}
	if f.Tokenizer == "" {
		r.note("The router's tokenizer backend was not stated.")
	} else if strings.EqualFold(f.Tokenizer, "estimate") {
		differ("The router estimates a token as four bytes, and those are not the servers' tokens.")
	}
	if f.BlockSize > 0 {
		r.RouterBlockSize = &f.BlockSize
	}
	if f.BlockSize == 0 || len(r.ServerBlockSizes) == 0 {
		r.note("The router's block size was not checked against the servers'.")
	} else if !slices.Equal(r.ServerBlockSizes, []int{f.BlockSize}) {
		differ("The router's block is %d tokens, and the servers' %v.", f.BlockSize, r.ServerBlockSizes)
	}
	if r.Roles != nil && f.Connector != prefillerConnector {
		differ("Prefill and decode are apart, and only the connector %s is known to report the prefiller's cached tokens, so the comparison is unavailable.", prefillerConnector)
		r.Delivered = unavailable("with this connector the responses may hold the decoder's cached tokens")
	}
}

// checkCohorts asks whether the shares are over the same requests.
func (r *reading) checkCohorts() {
	doubt := func(format string, args ...any) { r.doubts = append(r.doubts, fmt.Sprintf(format, args...)) }
	for _, list := range []members{r.routers, r.servers} {
		changes := list.changes()
		for _, name := range slices.Sorted(maps.Keys(changes)) {
			doubt("During the window %s %s, so the sums are partial.", name, strings.Replace(changes[name], rows.Silent, "fell silent", 1))
		}
	}
	asked, answered := whole(r.routers.sum(predictions+r.scope)), whole(r.routers.sum(withUsage))
	if r.FailedResponses = whole(r.routers.sum(failures)); r.FailedResponses == nil && r.routers.sum("request_total") != nil {
		r.FailedResponses = new(0) // it has no series until the first failure
	}
	if asked != nil && answered != nil && r.FailedResponses != nil {
		r.UsagelessResponses = new(max(*asked-*answered-*r.FailedResponses, 0))
	}
	others := []rows.Share{r.Delivered, r.Server}
	if r.compared.recounted() {
		others = others[:1]
		r.note("The servers' queries rose by more than their prompt tokens: they counted waiting requests again, and their share is not used.")
	}
	others = slices.DeleteFunc(others, func(s rows.Share) bool { return s.Share == nil })
	if r.Predicted.Share == nil || len(others) == 0 || r.Roles != nil && r.facts.Connector != prefillerConnector {
		doubt("There are no two shares to compare.")
		return
	}
	r.GapPP, r.UnaccountedTokens = new(100*(*r.Predicted.Share-*others[0].Share)), new(*r.Predicted.TotalTokens-*others[0].TotalTokens)
	r.CohortsMatch = new(!slices.ContainsFunc(others, func(s rows.Share) bool { return *s.TotalTokens != *r.Predicted.TotalTokens }))
	sent := func(n *int) bool { return n != nil && *n == r.facts.Sent }
	if !*r.CohortsMatch {
		doubt("The denominators differ, so the shares are over different requests, and the gap is not index error. Join per-request files, or send a bounded load alone.")
	} else if r.MatchedByConstruction = r.facts.Sent > 0 && sent(asked) && sent(answered) && len(r.doubts) == 0; r.MatchedByConstruction {
		r.note("Matched by construction: %d requests were sent, predicted and answered, and no others.", r.facts.Sent)
	}
	if len(others) < 2 {
		return
	}
	switch more := 100 * (*others[1].Share - *others[0].Share); {
	case *others[1].TotalTokens != *others[0].TotalTokens:
		r.note("The servers counted %d queries, and the responses %d input tokens.", *others[1].TotalTokens, *others[0].TotalTokens)
		r.UnaccountedTokens = new(cmp.Or(*r.UnaccountedTokens, *r.Predicted.TotalTokens-*others[1].TotalTokens))
	case more > agreePP:
		doubt("The responses report less reuse than the servers count: a server may lack its cached-token details flag.")
	case more < -agreePP:
		doubt("The responses report more reuse than the servers count: some may come from an external cache tier.")
	}
}

// largestRequest bounds the largest response's input from the router's histogram.
func (r *reading) largestRequest(tokens int) (float64, bool) {
	count := r.routers.sum(withUsage)
	if count == nil || *count < 1 {
		return 0, false
	}
	buckets := map[float64]float64{}
	for _, le := range r.routers.below(inputBucket) {
		if edge, err := strconv.ParseFloat(le, 64); err == nil {
			buckets[edge] += *r.routers.sum(inputBucket + "/" + le)
		}
	}
	if len(buckets) == 0 { // the mean is all that is known, and the largest is at least that
		return float64(tokens) / *count, *count*mostOfOne < 1
	}
	// The largest lies under the top bucket's edge, and within what the others leave.
	var below, seen, least, top, topFloor float64
	for _, edge := range slices.Sorted(maps.Keys(buckets)) {
		if n := buckets[edge] - seen; n > 0 {
			least, top, topFloor = least+n*below, edge, below
		}
		below, seen = edge, buckets[edge]
	}
	return min(top, float64(tokens)-least+topFloor), true
}

func (r *reading) judge() {
	r.Verdict = rows.NoVerdict
	share, gap, tokens, largest, bounded := r.Predicted.Share, r.GapPP, 0, 0.0, false
	if m := r.Matched; m == nil {
		if r.Notes = append(r.Notes, r.doubts...); len(r.doubts) > 0 {
			return
		}
		tokens = *r.Predicted.TotalTokens
		largest, bounded = r.largestRequest(tokens)
	} else if m.Predicted.Share != nil {
		share, gap = m.Predicted.Share, new(100*(*m.Predicted.Share-*m.Delivered.Share))
		tokens, largest, bounded = *m.Predicted.TotalTokens, float64(m.LargestTokens), true
		if m.Miscounted > 0 {
			r.Comparable = new(false)
			r.note("The router and the servers counted %d of the matched prompts differently.", m.Miscounted)
		}
	}
	switch {
	case r.Comparable != nil && !*r.Comparable:
		return
	case tokens < leastTokens:
		r.note("%d tokens are too few for a verdict, which takes %d.", tokens, leastTokens)
		return
	case bounded && largest > mostOfOne*float64(tokens):
		r.note("One request may hold %.0f of the %d tokens, which is too much of them for a verdict.", largest, tokens)
		return
	case !bounded:
		r.note("The sizes of single requests are not known, so one could dominate.")
	}
	switch {
	case max(*share, *share-*gap/100) < lowShare:
		r.Verdict = rows.BothLow
	case math.Abs(*gap) <= agreePP:
		r.Verdict = rows.ReuseAgrees
	case *gap > 0:
		r.Verdict = rows.RouterHigher
	default:
		r.Verdict = rows.ServerHigher
	}
	r.Leads = append(r.Leads, r.leads()...)
}

// leads lists what to check for a credible gap.
func (r *reading) leads() []string {
	switch r.Verdict {
	case rows.BothLow:
		return []string{"The workload: `pairsweep oracle` shows how much reuse its trace holds."}
	case rows.RouterHigher:
		return []string{
			"Blocks that were evicted after the request was routed.", "Stale pods in the router's index.", "Removal events that were lost.",
			"Cache salts that the router does not see.", "The router's block size against the servers'.",
		}
	case rows.ServerHigher:
		listening := "The router's event subscribers against the number of servers"
		for _, m := range r.routers {
			if n, ok := m.Gauges[subscribers]; ok && len(r.servers) > 0 {
				listening += fmt.Sprintf("; %s has %.0f for %d, counting any that are still retrying", m.Name, n, len(r.servers))
			}
		}
		return []string{listening + ".", "Store events that were lost.", "Prompts that the router failed to render."}
	}
	return nil
}
