package trace

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A pause is a think time, if the file tells it.
type pause struct {
	length time.Duration
	known  bool
}

// micros is the pause as digests hold it.
func (p pause) micros() int64 {
	if !p.known {
		return -1
	}
	return p.length.Microseconds()
}

// pauseOf keeps a count of units to the microsecond. What is negative or over a year is no pause.
func pauseOf(count float64, unit time.Duration) pause {
	micros := math.Round(count * float64(unit/time.Microsecond))
	if !(micros >= 0 && micros <= 365*24*3600e6) {
		return pause{}
	}
	return pause{time.Duration(micros) * time.Microsecond, true}
}

func parseWait(text string, unit time.Duration) pause {
	if text = strings.TrimSpace(text); len(text) > maxValueBytes || !isDecimal(text) {
		return pause{}
	}
	count, _ := strconv.ParseFloat(text, 64)
	return pauseOf(count, unit)
}

// A mark is what a file says of a request's place in its conversation.
type mark struct {
	group uint64
	alone bool
	// byChat is set while the group is a chat, whose root is known only at the end of the file.
	byChat bool
	// after names the requests that this one waits for. With none, that is the one before it.
	name  uint64
	after []uint64
	think pause
}

// addMark returns the place of r's mark from 1, or 0 if the file gives it no conversation.
func (b *builder) addMark(r *record) uint32 {
	m := mark{group: r.session, name: r.chat, after: r.after, think: r.think}
	switch {
	case r.has.all(fieldSession):
	case r.has.all(fieldChat):
		m.group, m.byChat = r.chat, true
	default:
		return 0
	}
	if r.has.all(fieldChat|fieldParent) && int64(r.parent) != -1 { // Bailian's mark for a first turn
		if m.after = []uint64{r.parent}; m.byChat {
			b.chats[b.rootChat(r.chat)] = b.rootChat(r.parent)
		}
	}
	if r.has.all(fieldDelay) && !r.think.known && b.naming.untold("-delay") {
		b.note("A delay that is not a number of milliseconds from 0 to a year (first on line %d) gives no think time.", r.line)
	}
	b.marks = push(b.marks, m)
	return uint32(len(b.marks))
}

// finishMarks returns the marks, each with its whole conversation as its group.
func (b *builder) finishMarks() []mark {
	for i, m := range b.marks {
		if m.byChat {
			b.marks[i].group = b.rootChat(m.group)
		}
	}
	return b.marks
}

// conversations returns those that the file or the sampling gave, or nil.
func (s *Slice) conversations() []Conversation {
	if s.text == nil && s.marks == nil && !s.labelled {
		return nil
	}
	return gather(len(s.entries), func(i int) mark {
		switch e := s.entries[i]; {
		case s.text != nil:
			return mark{group: uint64(e.conversation), think: s.text.thinks.get(i)}
		case s.marks == nil:
			return mark{group: uint64(e.conversation)}
		case e.mark == 0:
			return mark{alone: true}
		default:
			return s.marks[e.mark-1]
		}
	})
}

// gather makes conversations of n requests, in the order in which they begin.
func gather(n int, markOf func(int) mark) (all []Conversation) {
	numbers, places := map[uint64]int{}, map[[2]uint64]int{}
	for i := range n {
		m := markOf(i)
		number, known := numbers[m.group]
		if !known || m.alone {
			number, all = len(all), append(all, Conversation{})
		}
		turns, turn := all[number].Turns, Turn{Request: i}
		for _, name := range m.after {
			if place, ok := places[[2]uint64{m.group, name}]; ok {
				turn.After = append(turn.After, place)
			}
		}
		if m.think.known && len(turns) > 0 && len(turn.After) == len(m.after) {
			turn.Think = new(m.think.length)
		}
		if slices.Sort(turn.After); turn.After == nil && len(turns) > 0 {
			turn.After = []int{len(turns) - 1}
		}
		if !m.alone {
			numbers[m.group], places[[2]uint64{m.group, m.name}] = number, len(turns)
		}
		all[number].Turns = append(all[number].Turns, turn)
	}
	return all
}
