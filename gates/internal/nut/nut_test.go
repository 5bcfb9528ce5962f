package nut

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"
)

// serve answers each line with the next reply, and then says nothing.
func serve(t *testing.T, replies ...string) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	go func() {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		for asked := bufio.NewScanner(conn); asked.Scan(); {
			if len(replies) > 0 {
				fmt.Fprintln(conn, replies[0])
				replies = replies[1:]
			}
		}
	}()
	return l.Addr().String()
}

func TestRead(t *testing.T) {
	const status = `VAR desk ups.status "OL CHRG"`
	for want, replies := range map[string][]string{
		"[OL CHRG] 23.4":     {status, `VAR desk ups.load "023.4"`},
		"[OL CHRG] unknown":  {status + "\r", "ERR VAR-NOT-SUPPORTED"},
		`said "UNKNOWN-UPS"`: {"ERR UNKNOWN-UPS"},
		`said "DATA-STALE"`:  {status, "ERR DATA-STALE"},
		`its load as "NaN"`:  {status, `VAR desk ups.load "NaN"`},
		"does not speak NUT": {"HTTP/1.1 400 Bad Request"},
		"gave no answer":     {strings.Repeat("x", 2*maxLine)},
	} {
		r, err := Read(t.Context(), serve(t, replies...), "desk")
		got := fmt.Sprint(r.Status, " unknown")
		if err != nil {
			got = err.Error()
		} else if r.LoadPct != nil {
			got = fmt.Sprint(r.Status, *r.LoadPct)
		}
		if !strings.HasSuffix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestASilentServerEndsWithTheContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := Read(ctx, serve(t), "desk"); err == nil || strings.Contains(err.Error(), "127.0.0.1") {
		t.Errorf("got %v, want an error with no address", err)
	}
}
