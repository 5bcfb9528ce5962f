package trace

import "slices"

// A tree gives each distinct prefix a dense id. Once a request leaves the known
// prefixes all its later blocks are new, so they get consecutive ids and are
// stored as one run. That costs a few map operations a request where a map of
// blocks would cost one a reference.
type tree struct {
	runs   []run
	blocks uint32
	// Only needed while adding.
	names [][]uint64 // for each run, its blocks' ids in the file
	// Most runs have one branch at most, the conversation's next turn. Keeping it
	// beside the run spares a look into a map that is too large for the CPU's cache.
	eldest []uint32        // for each run, the first to branch from it, or 0
	heads  map[edge]uint32 // any other run, by the edge that starts it
}

// A path is the first length blocks on the way down through a run.
type path struct{ run, length uint32 }

type run struct {
	parent path // what comes before the run
	first  uint32
}

type edge struct {
	from path
	name uint64
}

func newTree() *tree { return &tree{heads: map[edge]uint32{}} }

// add returns the path of a request whose blocks the file calls names, and how
// many of them were known. Paths in different scopes share nothing.
func (t *tree) add(scope uint32, names []uint64) (p path, known int) {
	p = path{run: scope} // an empty path has no run, so the field is free
	for known < len(names) {
		r, ok := t.follow(edge{p, names[known]})
		if !ok {
			return path{t.branch(p, names[known:]), uint32(len(names))}, known
		}
		for _, name := range t.names[r] {
			if known == len(names) || names[known] != name {
				break
			}
			known++
		}
		p = path{r, uint32(known)}
	}
	return p, known
}

// follow returns the run that starts with e.
func (t *tree) follow(e edge) (r uint32, ok bool) {
	if e.from.length > 0 {
		if r = t.eldest[e.from.run]; r == 0 || t.runs[r].parent == e.from && t.names[r][0] == e.name {
			return r, r != 0
		}
	}
	r, ok = t.heads[e]
	return r, ok
}

// branch adds a run of new blocks after from.
func (t *tree) branch(from path, names []uint64) uint32 {
	r := uint32(len(t.runs))
	if from.length > 0 && t.eldest[from.run] == 0 {
		t.eldest[from.run] = r
	} else {
		t.heads[edge{from, names[0]}] = r
	}
	t.runs, t.eldest = append(t.runs, run{parent: from, first: t.blocks}), append(t.eldest, 0)
	t.names = append(t.names, slices.Clone(names))
	t.blocks += uint32(len(names))
	return r
}

// freeze drops what only add needs, which is most of the tree's memory.
func (t *tree) freeze() { t.heads, t.names, t.eldest = nil, nil, nil }

// expand writes the ids along p into buf.
func (t *tree) expand(p path, buf []uint32) []uint32 {
	buf = slices.Grow(buf[:0], int(p.length))[:p.length]
	for p.length > 0 {
		r := t.runs[p.run]
		part := buf[r.parent.length:p.length]
		for i := range part {
			part[i] = r.first + uint32(i)
		}
		p = r.parent
	}
	return buf
}
