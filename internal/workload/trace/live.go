package trace

import "github.com/pairsweep/pairsweep/internal/workload/messages"

// LiveRoom is the estimated tokens of a live reply that may stand for the recorded one at a place in a chat. The live one is as long as the
// whole recorded answer, of which the tool calls and any further messages stay. Where nothing stays, limited is false.
func LiveRoom(chat messages.Chat, place int) (tokens int, limited bool) {
	isReply := func(i int) bool { return i < len(chat.Messages) && chat.Messages[i].Role == messages.Assistant }
	if !isReply(place) || len(chat.Messages[place].ToolCalls) == 0 && !isReply(place+1) {
		return 0, false
	}
	said := chat.Messages[place]
	said.ToolCalls = nil
	return new(estimate).body(said), true
}

// FirstTokens returns the start of a text, of at most so many estimated tokens.
func FirstTokens(text string, tokens int) string {
	end := 0
	for ; tokens > 0 && end < len(text); tokens-- {
		end += pieceLength(text[end:])
	}
	return text[:end]
}
