// Package nut reads a UPS from a Network UPS Tools server. It sends only GET
// VAR and LOGOUT, and never logs in, so it cannot command the UPS.
package nut

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"
	"time"
)

const (
	timeout = 5 * time.Second
	maxLine = 4096
)

// Reading is the state of a UPS.
type Reading struct {
	// Status holds flags such as OL (on line) and OB (on battery).
	Status []string
	// LoadPct is nil on a UPS that does not report it.
	LoadPct *float64
}

// refusal is the word that follows ERR in a reply.
type refusal string

func (r refusal) Error() string { return fmt.Sprintf("the NUT server said %.40q", string(r)) }

// Read asks the server at address about one UPS. Its errors do not hold the address.
func Read(ctx context.Context, address, ups string) (Reading, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return Reading{}, errors.New("the NUT server cannot be reached")
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	replies := bufio.NewScanner(conn)
	replies.Buffer(nil, maxLine)
	get := func(variable string) (string, error) {
		if _, err := fmt.Fprintf(conn, "GET VAR %s %s\n", ups, variable); err != nil || !replies.Scan() {
			return "", errors.New("the NUT server gave no answer")
		}
		return value(replies.Text(), variable)
	}

	status, err := get("ups.status")
	if err != nil {
		return Reading{}, err
	}
	r := Reading{Status: strings.Fields(status)}
	switch load, err := get("ups.load"); {
	case errors.Is(err, refusal("VAR-NOT-SUPPORTED")):
	case err != nil:
		return r, err
	default:
		pct, err := strconv.ParseFloat(strings.TrimSpace(load), 64)
		if err != nil || math.IsNaN(pct) || pct < 0 {
			return r, fmt.Errorf("the UPS gives its load as %.40q", load)
		}
		r.LoadPct = &pct
	}
	fmt.Fprintln(conn, "LOGOUT")
	return r, nil
}

// value reads a reply such as: VAR desk ups.load "23".
func value(line, variable string) (string, error) {
	words := strings.SplitN(line, " ", 4)
	if len(words) > 1 && words[0] == "ERR" {
		return "", refusal(words[1])
	}
	if len(words) == 4 && words[0] == "VAR" && words[2] == variable {
		if v, err := strconv.Unquote(words[3]); err == nil {
			return v, nil
		}
	}
	return "", errors.New("the server at that address does not speak NUT")
}
