package trace

import (
	"strings"
	"testing"
)

const loggedAsk = `"request":{"messages":[{"role":"user","content":"hi"}],"max_tokens":64}`

func TestALoggedStreamGivesTheLengthOfItsAnswer(t *testing.T) {
	const (
		word   = `{"id":"chatcmpl-1","choices":[{"index":0,"delta":{"content":" word"},"finish_reason":null}]}`
		finish = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
		usage  = `{"choices":[],"usage":{"prompt_tokens":6,"completion_tokens":20}}`
		start  = `{"type":"message_start","message":{"content":[],"usage":{"output_tokens":1}}}`
		block  = `{"type":"content_block_delta","delta":{"type":"text_delta","text":"a b"}}`
		line   = `{"message":{"content":" word"},"done":false}` + "\n"
	)
	events := func(list ...string) string {
		return quoted(": ping\r\n\r\nevent: x\r\ndata: " + strings.Join(list, "\r\n\r\ndata: "))
	}
	for response, want := range map[string]int{
		events(word, word, usage, "[DONE]"):                                           20,
		events(word, word, usage):                                                     20,
		events(word, word, word, finish):                                              3,
		`{"status":200,"body":` + events(word, word, "[DONE]") + `}`:                  2,
		`[` + word + `,` + word + `,` + finish + `]`:                                  2,
		`[` + quoted("data: "+word) + `,` + quoted("data: "+usage) + `]`:              20,
		events(start, block, `{"type":"message_delta","usage":{"output_tokens":7}}`):  7,
		events(start, block, `{"type":"message_delta"}`):                              2,
		quoted(line + line + `{"done":true,"eval_count":9}`):                          9,
		quoted(line + line + `{"done":true}`):                                         2,
		quoted("data: is plural"):                                                     4,
		events(word, word[:40]):                                                       64,
		events(start, block):                                                          64,
		quoted(`{"id":"chatcmpl-1","choices":[{"message":{"content":"cut by the log`): 64,
	} {
		tr := mustLoad(t, `{`+loggedAsk+`,"response":`+response+`}`, Options{})
		if got := tr.Requests[0].OutputTokens; got != want {
			t.Errorf("%s gave %d tokens, want %d", response, got, want)
		}
		if want == 64 {
			wantNote(t, tr, "cut short or hold no answer, and so give no length: 1")
		}
	}
}
