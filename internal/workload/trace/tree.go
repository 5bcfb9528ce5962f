package trace

import (
	"cmp"
	"slices"
)

// A tree gives each distinct prefix a dense id. Once a request leaves the known
// prefixes all its later blocks are new, so they get consecutive ids and are
// stored as one run. That costs a few look-ups a request where a map of
// blocks would cost one a reference.
type tree struct {
	runs   []run
	blocks uint32
	// Only needed while adding.
	spellings []spelling // one for each run
	lists     [][]uint64 // the names of runs that do not count up by one
	// Runs that are no eldest are found by the edge that starts them. Those whose name is
	// the highest yet go in rising, which stays quick when a map has outgrown the CPU's cache.
	rising []head
	heads  map[edge]uint32
	// Where names are hashes of text, half of each is enough to tell where a request leaves a
	// run. Those halves are kept by id, in pages, in place of lists.
	hashed bool
	halves [][]uint32
}

const pageBlocks = 1 << 14

type head struct {
	name uint64
	run  uint32
}

// A spelling is what the file calls a run's blocks. Publishers often number
// blocks as they appear, and then the first name gives all the others.
type spelling struct {
	first uint64
	list  uint32 // otherwise its place in lists, from 1
	// Most runs have one branch at most, the conversation's next turn. Keeping it
	// here spares a look into a map that is too large for the CPU's cache.
	eldest uint32 // the first run to branch from this one, or 0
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
	return t.addAfter(path{run: scope}, names) // an empty path has no run, so the field is free
}

// addAfter is add for the blocks that follow p.
func (t *tree) addAfter(p path, names []uint64) (_ path, known int) {
	if t.hashed && p.length > 0 {
		known = t.sharedHalves(p.run, p.length-t.runs[p.run].parent.length, names)
		p.length += uint32(known)
	}
	for known < len(names) {
		r, ok := t.follow(edge{p, names[known]})
		if !ok {
			return path{t.branch(p, names[known:]), p.length + uint32(len(names)-known)}, known
		}
		n := t.shared(r, names[known:])
		p, known = path{r, p.length + uint32(n)}, known+n
	}
	return p, known
}

// end is the id after run r's last.
func (t *tree) end(r uint32) uint32 {
	if int(r)+1 < len(t.runs) {
		return t.runs[r+1].first
	}
	return t.blocks
}

// sharedHalves returns how many of run r's blocks, after the first skipped, start names.
func (t *tree) sharedHalves(r, skipped uint32, names []uint64) (n int) {
	for id, end := t.runs[r].first+skipped, t.end(r); id < end && n < len(names) && t.halves[id/pageBlocks][id%pageBlocks] == uint32(names[n]); id++ {
		n++
	}
	return n
}

// follow returns the run that starts with e.
func (t *tree) follow(e edge) (r uint32, ok bool) {
	if e.from.length > 0 {
		if r = t.spellings[e.from.run].eldest; r == 0 || t.runs[r].parent == e.from && t.spellings[r].first == e.name {
			return r, r != 0
		}
	}
	if r, ok = t.risen(e.name); ok && t.runs[r].parent == e.from {
		return r, true
	}
	r, ok = t.heads[e]
	return r, ok
}

// risen searches from the end, since a conversation goes on soon after it began.
func (t *tree) risen(name uint64) (r uint32, ok bool) {
	n, last := len(t.rising), 1
	for last < n && t.rising[n-last].name > name {
		last *= 2
	}
	tail := t.rising[max(n-last, 0):]
	i, ok := slices.BinarySearchFunc(tail, name, func(h head, name uint64) int { return cmp.Compare(h.name, name) })
	if !ok {
		return 0, false
	}
	return tail[i].run, true
}

// shared returns how many of run r's blocks start names.
func (t *tree) shared(r uint32, names []uint64) int {
	if t.hashed {
		return t.sharedHalves(r, 0, names)
	}
	names = names[:min(len(names), int(t.end(r)-t.runs[r].first))]
	s := t.spellings[r]
	if s.list == 0 {
		return countingUp(names, s.first)
	}
	for i, name := range t.lists[s.list-1][:len(names)] {
		if names[i] != name {
			return i
		}
	}
	return len(names)
}

// countingUp returns how many of names go first, first+1 and so on.
func countingUp(names []uint64, first uint64) int {
	for i, name := range names {
		if name != first+uint64(i) {
			return i
		}
	}
	return len(names)
}

// branch adds a run of new blocks after from.
func (t *tree) branch(from path, names []uint64) uint32 {
	r := uint32(len(t.runs))
	if from.length > 0 && t.spellings[from.run].eldest == 0 {
		t.spellings[from.run].eldest = r
	} else if n := len(t.rising); n == 0 || names[0] > t.rising[n-1].name {
		t.rising = push(t.rising, head{names[0], r})
	} else {
		t.heads[edge{from, names[0]}] = r
	}
	s := spelling{first: names[0]}
	if t.hashed {
		for i, name := range names {
			id := t.blocks + uint32(i)
			if id%pageBlocks == 0 {
				t.halves = append(t.halves, make([]uint32, pageBlocks))
			}
			t.halves[id/pageBlocks][id%pageBlocks] = uint32(name)
		}
	} else if countingUp(names, s.first) < len(names) {
		t.lists = push(t.lists, slices.Clone(names))
		s.list = uint32(len(t.lists))
	}
	t.runs, t.spellings = push(t.runs, run{parent: from, first: t.blocks}), push(t.spellings, s)
	t.blocks += uint32(len(names))
	return r
}

// extend returns a path of this length that starts with the first kept blocks of p, and
// goes on with new ones. It is for a frozen tree, whose ids must then be renumbered.
func (t *tree) extend(p path, kept, length uint32) path {
	for kept > 0 && t.runs[p.run].parent.length >= kept {
		p = t.runs[p.run].parent
	}
	if p.length = kept; length == kept {
		return p
	}
	if kept == 0 || int(p.run) != len(t.runs)-1 || t.lastID(p) != t.blocks-1 { // else the last run just grows
		t.runs = push(t.runs, run{parent: p, first: t.blocks})
	}
	t.blocks += length - kept
	return path{uint32(len(t.runs) - 1), length}
}

// push is append that always doubles. Append grows a long slice by a quarter,
// and so copies each element about four times.
func push[T any](s []T, v T) []T {
	if len(s) == cap(s) {
		s = append(make([]T, 0, 2*len(s)+1), s...)
	}
	return append(s, v)
}

// freeze drops what only add needs, which is most of the tree's memory.
func (t *tree) freeze() { t.rising, t.heads, t.spellings, t.lists, t.halves = nil, nil, nil, nil, nil }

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

// lastID is the id at the end of a path that is not empty.
func (t *tree) lastID(p path) uint32 {
	return t.runs[p.run].first + p.length - t.runs[p.run].parent.length - 1
}

// expandAll returns the ids along each path. It goes from the longest down, so that a path that starts another takes no memory.
func (t *tree) expandAll(paths []path) [][]uint32 {
	order := make([]int, len(paths))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(paths[j].length, paths[i].length) })
	all, through := make([][]uint32, len(paths)), make([][]uint32, len(t.runs))
	for _, i := range order {
		p := paths[i]
		if p.length == 0 {
			break
		}
		if len(through[p.run]) < int(p.length) {
			ids := t.expand(p, nil)
			for at := p; at.length > 0 && len(through[at.run]) < int(at.length); at = t.runs[at.run].parent {
				through[at.run] = ids[:at.length]
			}
		}
		all[i] = through[p.run][:p.length:p.length]
	}
	return all
}
