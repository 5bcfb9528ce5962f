package trace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// The values of Format.
const (
	formatMooncake = "mooncake"
	formatBailian  = "bailian"
	formatWEKA     = "weka"
	formatAzure    = "azure"
	formatBurstGPT = "burstgpt"
	formatCSV      = "csv"
	formatJSON     = "json"

	formatShareGPT   = "sharegpt"
	formatMessages   = "messages"
	formatRequestLog = "request-log"
	formatAgentLog   = "agent-log"
)

// A record is one request as a parser found it.
type record struct {
	line          int
	has           fieldSet
	at            stamp
	timeUnit      string   // as the name of the time gives it
	renamed       fieldSet // those under other names than Mooncake's
	input, output int
	cached        int // prompt tokens that input leaves out
	blockTokens   int
	names         []uint64 // block ids as the file has them
	scope         uint32   // names mean nothing outside their scope
	// A request belongs to its session, or else to the conversation of its parent chat.
	session, chat, parent uint64
	nullParent            bool     // parent_chat_id is there and empty, as on a first turn
	after                 []uint64 // the chats that a WEKA request waits for
	think                 pause
}

// A builder takes records from any parser and makes a Slice.
type builder struct {
	options         Options
	limits          sizeLimits
	format          string
	naming          *naming
	notes, cautions []string
	count           int // records seen, kept or not
	idle            int // steps since the last record
	first           record
	scopes          uint32

	tree    *tree
	entries []entry
	latest  float64 // among the first records, up to the end of the slice
	sizes   sizeEvidence
	clock   clockEvidence
	sheet   sheetEvidence
	turns   turns
	chats   map[uint64]uint64 // chat to parent chat, or to itself
	chatIDs []uint64          // for each entry, when sampling conversations
	watched map[uint64]bool   // names of the first blocks; nil once one has come twice
	marks   []mark

	chat   *chatLog // set if the trace is one of recorded messages
	keeper *keeper
	arrays int // JSON arrays begun
}

func newBuilder(o Options) *builder {
	return &builder{
		options: o, limits: defaultLimits(), naming: newNaming(o.Fields), tree: newTree(),
		turns: turns{latest: map[uint64]turn{}}, chats: map[uint64]uint64{}, watched: map[uint64]bool{},
	}
}

func (b *builder) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(b.notes, text) {
		b.notes = append(b.notes, text)
	}
}

// caution adds a note that doubts the reading.
func (b *builder) caution(format string, args ...any) {
	b.note(format, args...)
	b.cautions = append(b.cautions, fmt.Sprintf(format, args...))
}

// step counts a row, bracket or comment, to end input that never gets to a request.
func (b *builder) step() error {
	if b.idle++; b.idle > b.limits.idle {
		return fmt.Errorf("more than %d empty rows, brackets or comments in a row, the limit; is this a trace?", b.limits.idle)
	}
	return nil
}

func (b *builder) add(r *record) error {
	if b.count == 0 {
		b.first = *r
	}
	r.input += r.cached
	current := !b.options.Method1 && b.format != formatWEKA
	if current && b.isTotal(r) {
		b.leaveOutTotal(r.line)
		return nil
	}
	inSession := current && r.has.all(fieldSession)
	if inSession && r.has.all(fieldDelay) && b.turns.latest[r.session].hasIDs {
		r.has |= fieldIDs // its history has them
	}
	if err := b.check(r); err != nil {
		return err
	}
	if err := b.clock.add(r); err != nil {
		return err
	}
	if err := b.sizes.add(r); err != nil {
		return err
	}
	b.count, b.idle = b.count+1, 0
	if current {
		b.sheet.add(r)
	}
	if inSession {
		return b.addTurn(r)
	}
	return b.keep(r)
}

// keep makes an entry of r, if it can be in the slice.
func (b *builder) keep(r *record) error {
	if b.options.Sample == SampleConversations {
		b.addChat(r)
	} else if first := b.options.Skip + b.options.Requests; first > 0 {
		// The whole file is checked, but a request that is neither among the first
		// in the file nor earlier than one of them cannot be in the slice.
		if b.count == 1 || b.count <= first && r.at.value > b.latest {
			b.latest = r.at.value
		} else if b.count > first && r.at.value >= b.latest {
			return nil
		}
	}
	p, known := b.tree.add(r.scope, r.names)
	if b.tree.blocks > maxBlocks {
		return fmt.Errorf("the trace has more than %d distinct blocks, the limit; take a slice of it", maxBlocks)
	}
	b.watch(r, r.names[known:])
	if !r.has.all(fieldOutput) {
		r.output = 1
	}
	b.entries = push(b.entries, entry{at: r.at.value, input: uint32(r.input), output: uint32(r.output), path: p, mark: b.addMark(r)})
	return nil
}

func (b *builder) check(r *record) error {
	if b.count == maxRequests {
		return fmt.Errorf("the trace has more than %d requests, the limit; split it", maxRequests)
	}
	if !r.has.all(fieldInput) {
		if b.naming.given.all(fieldInput) {
			return fmt.Errorf("the request has no %s to read the input_length from; check the name", quote(b.options.Fields[fieldInput.String()]))
		}
		return fmt.Errorf("the request has no input_length; a request looks like %s. For another name, use %s", exampleLine, fieldAdvice(fieldInput))
	}
	if r.input > maxTokens {
		return fmt.Errorf("with its cached tokens, the prompt is over the limit of %d", maxTokens)
	}
	for _, f := range [...]fieldSet{fieldOutput, fieldIDs} {
		switch here, there := r.has.all(f), b.first.has.all(f); {
		case there && !here:
			return fmt.Errorf("the request has no %s, though the first one has; give it on every request or on none", f)
		case here && !there:
			return fmt.Errorf("the request has %s, though the first one, on line %d, has none; give it on every request or on none", f, b.first.line)
		}
	}
	return nil
}

// watch notes a file whose ids are not chained, since its reader may expect an
// equal id to be a hit. The first blocks are enough to show the habit.
func (b *builder) watch(r *record, fresh []uint64) {
	const enough = 1 << 15
	if b.watched == nil || len(b.watched) > enough || r.scope > 1 {
		return
	}
	for _, name := range fresh[:min(len(fresh), enough)] {
		if b.watched[name] {
			b.note("Some ids appear after different prefixes (first on line %d). A cache cannot share those, so they count as different blocks.", r.line)
			b.watched = nil
			return
		}
		b.watched[name] = true
	}
}

func (b *builder) finish() (*Slice, error) {
	if b.chat != nil && b.options.Skip > 0 {
		return nil, errors.New("recorded messages are taken as whole conversations, so no requests can be skipped; remove workload.skip")
	} else if b.chat != nil {
		return b.finishChat()
	}
	if b.count == 0 {
		return nil, errors.New("it holds no requests")
	}
	if err := b.checkFound(); err != nil {
		return nil, err
	}
	b.tree.freeze()
	remarks := b.notes
	b.notes = nil // the size and the unit come first
	s := &Slice{Format: b.format, HasIDs: b.sizes.requests > 0, HasTimes: b.clock.missing == 0, tree: b.tree, entries: b.entries}
	s.joined = len(b.turns.joined) > 0
	var err error
	if s.BlockTokens, err = b.blockTokens(); err != nil {
		return nil, err
	}
	unit := b.timeUnit()
	s.TimeUnit = unit.name
	b.notes = append(b.notes, remarks...)
	b.noteSpreadsheet()
	if err := b.joinBlocks(s.BlockTokens); err != nil {
		return nil, err
	}
	if !b.first.has.all(fieldOutput) {
		b.note("The trace has no output lengths, so each request asks for 1 token. If it has them under another name, use %s.", fieldAdvice(fieldOutput))
	}
	b.labelChats()
	s.marks = b.finishMarks()
	sorted := s.HasTimes && b.clock.backwards > 0
	if sorted {
		slices.SortStableFunc(s.entries, func(x, y entry) int { return cmp.Compare(x.at, y.at) })
		b.note("The requests were sorted by time: %d of %d came before the one above them.", b.clock.backwards, b.count)
	}
	if err := b.sample(s); err != nil {
		return nil, err
	}
	if sorted || s.joined || len(s.entries) < len(b.entries) {
		s.renumber()
	}
	if s.HasIDs && s.DistinctBlocks() == 0 {
		s.HasIDs, s.BlockTokens = false, 0
		b.note("No request in the slice has a block id, so its reuse is unknown.")
	}
	s.Notes, s.Cautions = b.notes, b.cautions
	return s, s.startClock(unit)
}

// startClock turns the file's times into microseconds from the first request.
func (s *Slice) startClock(u unit) error {
	start := s.entries[0].at
	for i := range s.entries {
		at := math.Round((s.entries[i].at - start) * u.micros)
		if u == days() {
			at = math.Round(at/1000) * 1000 // a spreadsheet keeps milliseconds, and the rest is rounding
		}
		if at > maxYears*365*24*3600e6 {
			return fmt.Errorf("read in %s, its times span more than %d years; mend the timestamps or set the time unit", u.name, maxYears)
		}
		s.entries[i].at = at
	}
	return nil
}
