package gates

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pairsweep/pairsweep/gates/internal/card"
	"github.com/pairsweep/pairsweep/gates/internal/procs"
)

// role is what a process on the card is to the run.
type role int

const (
	roleTenant   role = iota // another compute load
	roleBooted               // the engine that the run booted
	roleVisited              // an engine given by URL
	roleDoubtful             // a compute process that may be an engine given by URL
	roleAllowed
	roleDisplay
)

const (
	// Browsers and compositors hold a compute context beside their display one.
	// Past this much memory, such a process counts as a compute load.
	maxDisplayComputeMiB = 1024
	// unnamed stands for a process that is not in this user's /proc.
	unnamed = "unnamed"
)

// occupant is a process on the card.
type occupant struct {
	card.Process
	*identity
	role role
}

// identity is what was learnt of a process when it was first seen. It is kept,
// because the search is too slow for every sample, and because the workers of
// a crashed engine lose their parent and are still no tenants.
type identity struct {
	procs.Process
	visible, booted bool
	// serves has one answer for each engine port.
	serves []procs.Answer
}

// on reports whether the engine port at this index is one of those that the process most surely serves.
func (id *identity) on(port int) bool { return id.serves[port] == slices.Max(id.serves) }

// tenancy sorts the processes on the card.
type tenancy struct {
	table procs.Table
	allow []string
	ports []int

	mu     sync.Mutex
	booted *Engine
	known  map[int]*identity
}

func newTenancy(table procs.Table, allow []string, ports []int) *tenancy {
	return &tenancy{table: table, allow: allow, ports: slices.Compact(slices.Sorted(slices.Values(ports))), known: map[int]*identity{}}
}

// reset forgets every process, and names the booted engine if there is one.
func (t *tenancy) reset(booted *Engine) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.booted = booted
	clear(t.known)
}

// adopt counts these processes as the booted engine's.
func (t *tenancy) adopt(occupants []occupant) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, o := range occupants {
		adopted := *o.identity
		adopted.booted = true
		t.known[o.PID] = &adopted
	}
}

// identify needs t.mu.
func (t *tenancy) identify(pid int, servers func() []procs.Server) *identity {
	p, visible := t.table.Find(pid)
	if id := t.known[pid]; id != nil && (!visible || p.Started == id.Started) {
		return id
	}
	if !visible {
		p.Name = unnamed
	}
	id := &identity{Process: p, visible: visible, booted: t.booted != nil && t.table.Under(pid, t.booted.PID)}
	for _, s := range servers() {
		id.serves = append(id.serves, s.Has(pid))
	}
	t.known[pid] = id
	return id
}

func (t *tenancy) allows(name string) bool {
	return slices.ContainsFunc(t.allow, func(allowed string) bool { return procs.Named(name, allowed) })
}

// census is a reading with its processes sorted.
type census struct {
	card.Reading
	occupants []occupant
}

func (t *tenancy) census(r card.Reading) census {
	t.mu.Lock()
	defer t.mu.Unlock()
	servers := sync.OnceValue(func() (found []procs.Server) {
		for _, port := range t.ports {
			found = append(found, t.table.Behind(port))
		}
		return found
	})
	c := census{Reading: r}
	for _, p := range r.Processes {
		o := occupant{Process: p, identity: t.identify(p.PID, servers)}
		display := p.Display && (!p.Compute || p.MemoryMiB == nil || *p.MemoryMiB <= maxDisplayComputeMiB)
		switch allowed := t.allows(o.Name); {
		case o.booted:
			o.role = roleBooted
		case slices.Contains(o.serves, procs.Yes):
			o.role = roleVisited
		case allowed && !display && slices.Contains(o.serves, procs.Maybe): // the allow-list vouches for it
			o.role = roleVisited
		case allowed:
			o.role = roleAllowed
		case display:
			o.role = roleDisplay
		}
		c.occupants = append(c.occupants, o)
	}
	c.markDoubtful(len(t.ports))
	return c
}

// markDoubtful spares the tenants that may be the engine of a port for which
// none was found. An engine is one container, service or session, so more of
// those than ports means that one at least is a tenant, and none is spared.
func (c census) markDoubtful(ports int) {
	var doubtful []int
	groups, open := map[string]bool{}, map[int]bool{}
	for port := range ports {
		if slices.ContainsFunc(c.of(roleVisited), func(o occupant) bool { return o.on(port) }) {
			continue
		}
		for i, o := range c.occupants {
			if o.role == roleTenant && o.serves[port] == procs.Maybe {
				doubtful, groups[o.Group], open[port] = append(doubtful, i), true, true
			}
		}
	}
	if len(groups) <= len(open) {
		for _, i := range doubtful {
			c.occupants[i].role = roleDoubtful
		}
	}
}

func (c census) of(roles ...role) []occupant {
	return slices.DeleteFunc(slices.Clone(c.occupants), func(o occupant) bool { return !slices.Contains(roles, o.role) })
}

// usedWithoutMiB is the memory in use, less what these processes are known to hold.
func (c census) usedWithoutMiB(occupants []occupant) *float64 {
	if c.MemoryUsedMiB == nil {
		return nil
	}
	used := *c.MemoryUsedMiB
	for _, o := range occupants {
		if o.MemoryMiB != nil {
			used -= *o.MemoryMiB
		}
	}
	return &used
}

// list prints processes by name and memory.
func list(occupants []occupant) string {
	var words []string
	for _, o := range occupants {
		word := o.Name
		if o.MemoryMiB != nil {
			word += fmt.Sprintf(" (%.0f MiB)", *o.MemoryMiB)
		}
		words = append(words, word)
	}
	return strings.Join(words, ", ")
}
