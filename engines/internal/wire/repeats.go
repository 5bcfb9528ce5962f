package wire

import (
	"bytes"
	"encoding/json"

	"github.com/pairsweep/pairsweep/rows"
)

// Ollama ends an answer that repeats one token. Up to 0.34.0 the stream just
// ends, after 31 equal pieces, or 30 if they are blank. Later it ends with an error after 100.
const (
	silentCutTokens = 30
	repeatError     = "token repeat limit reached"
)

// repeats counts the pieces of an answer, and how many at its end are equal but for white space.
type repeats struct {
	pieces, equal int
	last          []byte
}

// add takes a line of the stream. It decodes only a piece that has an escape, since it runs for every token.
func (r *repeats) add(line []byte) {
	_, piece, found := bytes.Cut(line, []byte(`"response":"`))
	if !found {
		_, piece, _ = bytes.Cut(line, []byte(`"content":"`))
	}
	if piece, _, _ = bytes.Cut(piece, []byte(`"`)); len(piece) == 0 {
		return
	}
	if bytes.IndexByte(piece, '\\') >= 0 {
		var decoded struct {
			Response string
			Message  struct{ Content string }
		}
		_ = json.Unmarshal(line, &decoded) // Lines refuses a line that is not JSON
		piece = []byte(decoded.Response + decoded.Message.Content)
	}
	if piece = bytes.TrimSpace(piece); !bytes.Equal(piece, r.last) {
		r.equal, r.last = 0, append(r.last[:0], piece...)
	}
	r.pieces++
	r.equal++
}

// cutForRepeating ends the reply as a short answer: the engine served it, and chose to stop.
func (s *stream) cutForRepeating() {
	s.Finish, s.OutputTokens = rows.FinishRepeat, new(s.repeats.pieces)
}
