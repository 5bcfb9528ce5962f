package harness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pairsweep/pairsweep/prereg"
)

// unreadKeys lists the keys that a shared-prompt bench states and does not read. They are no mistake, since seals have them.
func unreadKeys(doc *prereg.Document) []string {
	p := doc.Protocol
	if p.Cells == nil {
		return nil
	}
	keys := []string{"scale"}
	under := func(section, names string) {
		for name := range strings.FieldsSeq(names) {
			keys = append(keys, section+"."+name)
		}
	}
	under("sweep", "start_qps step min_qps max_qps ladder max_slope void_repeats pair_repeats stop_early confirm typical start_users max_users settle precision")
	under("workload", "arrivals gamma_shape history think max_think")
	if p.Sweep.Pairs == 1 {
		under("sweep", "confidence")
	}
	if !p.Cells.OnTrace() {
		under("workload", "requests sample trace_block_tokens time_unit fields block_tokens answer_scale reuse_cache_tokens repeats overlong max_request_tokens")
	}
	return slices.DeleteFunc(keys, func(key string) bool { return !doc.States(key) })
}

// warnOfUnreadKeys says nothing of a protocol that has none.
func warnOfUnreadKeys(doc *prereg.Document, env Env) {
	if keys := unreadKeys(doc); len(keys) > 0 {
		env.say(fmt.Sprintf("warning: %s sets keys that a shared-prompt bench does not read, so they have no effect: %s. Its load is set under cells", doc.Path, strings.Join(keys, ", ")))
	}
	// These are not among the unread keys, since the timeout and the probes follow them.
	if doc.Protocol.Cells != nil && doc.States("slo") {
		env.say(fmt.Sprintf("warning: %s sets slo, and a shared-prompt bench is held to none: no run fails for missing it. Put a limit in a rule", doc.Path))
	}
}
