package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

func wekaField(name string) fieldSet {
	switch name {
	case "t":
		return fieldTime
	case "in":
		return fieldInput
	case "out":
		return fieldOutput
	case "hashids":
		return fieldIDs
	}
	return 0
}

// addDocument adds the requests listed in one object: a WEKA conversation, or
// Mooncake requests that an exporter wrapped.
func (b *builder) addDocument(doc object, line int) error {
	shared := record{line: line}
	if err := shared.set(fieldBlockSize, "block_size", scalarText(doc.get("blocksize"))); err != nil {
		return err
	}
	list := doc.list()
	if first(list) == nil {
		b.note("A list of requests is empty.")
		return nil
	}
	if item, _ := decodeObject(first(list)); !b.isRequest(item) && b.chat == nil { // the error comes again below
		if _, isChat := b.asChat(item); !isChat {
			return b.addConversation(doc, list, shared)
		}
	}
	for i, text := range items(list) {
		item, err := decodeObject(text)
		if err = b.addItem(item, err, i, shared); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) addConversation(doc object, list []byte, shared record) error {
	if b.format != "" && b.format != formatWEKA {
		return errors.New("a WEKA conversation follows requests in another format; keep one format in a trace")
	}
	b.format = formatWEKA
	b.scopes++
	shared.session, shared.has = uint64(b.scopes), shared.has|fieldSession
	switch scope := scalarText(doc.get("hashidscope")); strings.ToLower(strings.TrimSpace(scope)) {
	case "", "local":
		shared.scope = b.scopes
		if b.scopes > 1 {
			b.note("Block ids are local to each conversation, so any prefix that conversations share is not counted.")
		}
	case "global":
	default:
		return fmt.Errorf("hash_id_scope is %s; it must be local or global", quote(scope))
	}
	if b.scopes > 1 {
		b.note("Times count from each conversation's own start, so all conversations start together.")
	}
	c := conversation{shared: shared, models: map[string]bool{}, refuseRounded: !b.options.Method1}
	if err := c.flatten(list, 0, 0, &agent{}); err != nil {
		return err
	}
	if c.agents {
		b.note("The requests of nested agents are merged into their conversation by time.")
	}
	if len(c.models) > 1 {
		b.note("The requests name more than one model; they are read as if one model served them all.")
	}
	if !slices.ContainsFunc(c.records, func(r record) bool { return !r.has.all(fieldTime) }) && c.agents {
		slices.SortStableFunc(c.records, func(x, y record) int { return cmp.Compare(x.at.value, y.at.value) })
	}
	for i := range c.records {
		if err := b.add(&c.records[i]); err != nil {
			return fmt.Errorf("request %d: %w", i+1, err)
		}
	}
	return nil
}

type conversation struct {
	shared        record
	records       []record
	models        map[string]bool
	agents        bool
	refuseRounded bool
}

// flatten collects the requests of an agent that began at start.
func (c *conversation) flatten(list []byte, start float64, depth int, a *agent) error {
	if depth > maxNesting {
		return fmt.Errorf("agents nest more than %d deep, the limit", maxNesting)
	}
	for i, text := range items(list) {
		r := c.shared
		item, err := decodeObject(text)
		if err == nil {
			err = item.fill(&r, wekaField)
		}
		if err == nil && c.refuseRounded {
			err = checkUnrounded(fieldIDs, "hash_ids", scalarText(item.get("hashids")))
		}
		// An agent's times count from its own start. An agent whose first time is
		// already past that start is on the conversation's clock.
		if i == 0 && r.at.value >= start {
			start = 0
		}
		r.at.value += start
		switch {
		case err != nil:
		case item.list() != nil:
			c.agents = true
			spawned := &agent{last: a.last}
			if err = c.flatten(item.list(), r.at.value, depth+1, spawned); spawned.begun {
				a.running = append(a.running, *spawned.last)
			}
			a.running = append(a.running, spawned.running...)
		case len(c.records) == maxTurns:
			err = fmt.Errorf("the conversation has more than %d requests, the limit; split it", maxTurns)
		case !r.has.all(fieldInput):
			err = fmt.Errorf(`it has no "in" or "input_length", the prompt's tokens; name them with %s`, fieldAdvice(fieldInput))
		default:
			c.models[scalarText(item.get("model"))] = true
			r.names = slices.Clone(r.names) // without the room that append left
			r.chat = uint64(len(c.records))
			a.next(&r, item)
			c.records = append(c.records, r)
		}
		if err != nil {
			return fmt.Errorf("request %d: %w", i+1, err)
		}
	}
	return nil
}
