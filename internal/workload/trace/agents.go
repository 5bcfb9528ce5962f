package trace

import (
	"slices"
	"time"
)

// A finish is the end of a WEKA request: when its reply ended or, if that is not recorded, when it began.
type finish struct {
	name  uint64
	at    float64
	known bool
}

// An agent follows one list of WEKA requests, to tell what each of them waited for.
type agent struct {
	last    *finish // its latest request or, before any, the one that spawned it
	begun   bool
	running []finish // the last request of each agent that it spawned and has not waited for
}

// next makes r the agent's next request. That waits for the one before it, and for each spawned agent that had ended when it began.
func (a *agent) next(r *record, item object) {
	const rounding = 0.5 // s; the published times are whole seconds
	var waited []finish
	if a.last != nil {
		waited = append(waited, *a.last)
	}
	timed := r.has.all(fieldTime) && !r.at.date
	a.running = slices.DeleteFunc(a.running, func(f finish) bool {
		ended := !timed || f.at <= r.at.value+rounding || len(a.running) > maxRunning
		if ended {
			waited = append(waited, f)
		}
		return ended
	})
	latest, known := 0.0, timed && waited != nil
	for _, f := range waited {
		r.after, latest, known = append(r.after, f.name), max(latest, f.at), known && f.known
	}
	// The file's think time counts from the agent's own last reply, so it serves only where nothing else was waited for.
	if stated := parseWait(scalarText(item.get("thinktime")), time.Second); stated.known && a.begun && len(waited) == 1 {
		r.think = stated
	} else if known {
		r.think = pauseOf(max(r.at.value-latest, 0), time.Second)
	}
	took := parseWait(scalarText(item.get("apitime")), time.Second)
	a.last, a.begun = &finish{r.chat, r.at.value + took.length.Seconds(), took.known}, true
}
