package wire

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pairsweep/pairsweep/internal/client/timing"
	"github.com/pairsweep/pairsweep/rows"
)

func TestARealConnectionIsReusedUntilTheServerClosesIt(t *testing.T) {
	var opened, asked atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if asked.Add(1); string(body) == "drop" {
			panic(http.ErrAbortHandler)
		}
		for _, event := range []string{token, token, token, finish, usage + done} {
			fmt.Fprint(w, event)
			_ = http.NewResponseController(w).Flush()
			time.Sleep(time.Millisecond)
		}
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			opened.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	root, _ := ParseURL(server.URL)
	c := New(root, "", nil)
	defer c.Close()
	c.endings.full.Store(fullAnswersNeeded) // so that the first reply gathers
	send := func(body, want string) {
		t.Helper()
		began := time.Now()
		r := c.Stream(timing.AllowGathering(t.Context()), "/", []byte(body), 8, Events)
		if r.Outcome != want || want == rows.OK && (r.ReadLag == nil || r.FirstToken.Before(began) || r.End.Before(r.FirstToken) || r.End.After(time.Now())) {
			t.Fatalf("%+v", r)
		}
	}
	const requests = 5
	for range requests {
		send(strings.Repeat("a long prompt ", 50_000), rows.OK)
	}
	if opened.Load() == requests { // a stalled machine may let one expire
		t.Error("no connection was used twice")
	}
	server.CloseClientConnections()
	send("a", rows.OK)
	if send("drop", rows.NoConnection); asked.Load() != requests+2 {
		t.Errorf("the server was asked %d times", asked.Load())
	}
}

func TestAnEventThatOnlyLooksLikeTheLastIsRead(t *testing.T) {
	for _, text := range []string{`a","finish_reason":null}],"error":{"message":"x"},"y":[{"z":"`, `a\`, "a\x01"} {
		odd := `data: {"choices":[{"text":"` + text + `","finish_reason":null}]}` + "\n\n"
		if r := read(strings.NewReader(token+token+odd+finish+usage+done), Events); r.Outcome == rows.OK {
			t.Errorf("%q passed for text", text)
		}
	}
}
