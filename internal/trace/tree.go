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
	heads map[edge]uint32 // the run that starts with this edge
	names [][]uint64      // for each run, its blocks' ids in the file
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
		r, ok := t.heads[edge{p, names[known]}]
		if !ok {
			r = uint32(len(t.runs))
			t.heads[edge{p, names[known]}] = r
			t.runs = append(t.runs, run{parent: p, first: t.blocks})
			t.names = append(t.names, slices.Clone(names[known:]))
			t.blocks += uint32(len(names) - known)
			return path{r, uint32(len(names))}, known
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

// freeze drops what only add needs, which is most of the tree's memory.
func (t *tree) freeze() { t.heads, t.names = nil, nil }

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
