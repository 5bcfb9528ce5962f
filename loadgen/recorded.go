package loadgen

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash/maphash"
	"slices"

	"github.com/pairsweep/pairsweep/internal/fault"
	"github.com/pairsweep/pairsweep/internal/workload/messages"
	"github.com/pairsweep/pairsweep/internal/workload/oracle"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// Recorded messages are sent as they are, behind a salt. Their lengths and blocks are the trace's estimates.

func (w *Workload) recorded() bool { return w.slice != nil && w.slice.Recorded() }

// Recorded reports whether the slice is the user's own messages, and not block ids.
func (s *Slice) Recorded() bool { return s.trace.HasText() }

// checkRecorded refuses the settings that would change the user's text.
func (s *Slice) checkRecorded(spec prereg.Workload) error {
	switch {
	case !s.Recorded() && spec.History == prereg.HistoryLive:
		return fault.BadInput.Errorf("a live history needs recorded messages, and this trace has only lengths: leave history out")
	case !s.Recorded():
	case spec.Route == prereg.RouteCompletions:
		return fault.BadInput.Errorf("recorded messages need the chat route, where the engine applies its template: leave route out")
	case spec.BlockTokens != s.BlockTokens(), spec.ReuseCacheTokens > 0:
		return fault.BadInput.Errorf("recorded messages are never shrunk: leave block_tokens and reuse_cache_tokens out, and take fewer requests or set max_request_tokens")
	}
	return nil
}

func (w *Workload) saltWords(salt string, scope int) string {
	return w.text(blockWords(nil, newKey(salt, scope), 0, idTokens))
}

func (w *Workload) recordedPrompt(salt string, scope int, it item) Prompt {
	return Prompt{Chat: new(w.slice.trace.Chat(it.request).Salted(w.saltWords(salt, scope))), MaxOutputTokens: it.asked}
}

// withWords returns a chat with words at the start of one message.
func withWords(chat Chat, message int, words string) Chat {
	chat.Messages = slices.Clone(chat.Messages)
	chat.Messages[message].Content = words + "\n" + chat.Messages[message].Content
	return chat
}

// firstSpoken is the place of the first message after the system's, or of the last if there is none.
func firstSpoken(chat Chat) int {
	if i := slices.IndexFunc(chat.Messages, func(m messages.Message) bool { return m.Role != messages.System }); i >= 0 {
		return i
	}
	return len(chat.Messages) - 1
}

// digestsOf identifies each request's text. The key is made of all the text, so a short prompt cannot be found by guessing.
func digestsOf(s *Slice) []string {
	sums, all := make([][sha256.Size]byte, s.Len()), sha256.New()
	var body []byte
	for i := range sums {
		body = s.trace.Chat(i).AppendOpenAI(body[:0])
		sums[i] = sha256.Sum256(body)
		all.Write(sums[i][:])
	}
	digests, mac := make([]string, len(sums)), hmac.New(sha256.New, all.Sum(nil))
	for i, sum := range sums {
		mac.Reset()
		mac.Write(sum[:])
		digests[i] = hex.EncodeToString(mac.Sum(nil)[:12])
	}
	return digests
}

// turnOf is the start of a request's turn in its row. It is nil unless the request is a recorded one.
func (w *Workload) turnOf(it item) *rows.Turn {
	if !w.recorded() {
		return nil
	}
	return &rows.Turn{Digest: w.digests()[it.request]}
}

// PlannedTurn returns what the row of request i of a point says of its text, or nil for made-up words.
func (w *Workload) PlannedTurn(i int) *rows.Turn { return w.turnOf(w.items[i%len(w.items)]) }

// auditRecorded counts reuse message by message, on the trace's text and again on what would be sent.
func (w *Workload) auditRecorded(salt string, capacityTokens int) (onTrace, onPrompts rows.AuditSide) {
	seed := maphash.MakeSeed()
	count := func(chatOf func(i int) Chat) (side rows.AuditSide) {
		seen := map[uint64]bool{}
		for i := range w.items {
			chat, original := chatOf(i), w.slice.trace.Chat(w.items[i].request)
			added := len(chat.Messages) - len(original.Messages) // a system message for the salt
			var h maphash.Hash
			h.SetSeed(seed)
			for _, tool := range chat.Tools {
				h.Write(tool)
			}
			var body []byte
			for n := range chat.Messages {
				body = Chat{Messages: chat.Messages[n : n+1]}.AppendOpenAI(body[:0])
				if h.Write(body); n < added {
					continue
				}
				blocks := ceilDiv(Chat{Messages: original.Messages[n-added : n-added+1]}.Bytes(), 4*w.spec.BlockTokens)
				if side.BlockReferences += blocks; !seen[h.Sum64()] {
					seen[h.Sum64()], side.DistinctBlocks = true, side.DistinctBlocks+blocks
				}
			}
		}
		side.Ceiling = 1 - float64(side.DistinctBlocks)/float64(max(side.BlockReferences, 1))
		return side
	}
	onTrace = count(func(i int) Chat { return w.slice.trace.Chat(w.items[i].request) })
	onPrompts = count(func(i int) Chat { return *w.Prompt(salt, i, false).Chat })
	requests, hits, tokens := make([]oracle.Request, len(w.items)), 0, 0
	for i, it := range w.items {
		requests[i], tokens = oracle.Request{Blocks: it.blocks, PromptTokens: len(it.blocks) * w.spec.BlockTokens}, tokens+it.prompt
	}
	for _, n := range oracle.LRUHits(requests, w.spec.BlockTokens, capacityTokens) {
		hits += n
	}
	onTrace.LRUHitRate = float64(hits) / float64(tokens)
	onPrompts.LRUHitRate = onTrace.LRUHitRate
	return onTrace, onPrompts
}

// cutShort reports whether an engine counted too few tokens in a prompt to have taken it whole.
// Templates may leave reasoning out, and a live reply may be empty, so only the rest of a recorded request must show.
func (w *Workload) cutShort(probe rows.Probe, it item, counted int) bool {
	planned := it.prompt
	if w.recorded() {
		chat := w.slice.trace.Chat(it.request)
		sure, spoken := chat.Bytes(), 0
		for _, m := range chat.Messages {
			if sure -= 2 * len(m.Reasoning); m.Role != messages.Assistant { // as Bytes counts it
				spoken += len(m.Content)
			}
		}
		if w.spec.History == prereg.HistoryLive {
			sure = spoken
		}
		planned = int(float64(planned) * float64(sure) / float64(chat.Bytes()))
	}
	return probe.Cut(planned, counted, w.spec.PromptToleranceTokens)
}
