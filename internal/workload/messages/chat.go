// Package messages holds recorded conversations: what a chat request carries, whichever file it came from.
package messages

import (
	"encoding/json"
	"slices"
)

// The roles of a message.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
	Tool      = "tool"
)

// Message is one message of a conversation. All of it is private.
type Message struct {
	Role      string
	Content   string     `json:",omitempty"`
	Reasoning string     `json:",omitempty"`
	ToolCalls []ToolCall `json:",omitempty"`
	// ToolCallID is the call that a tool's result answers.
	ToolCallID string `json:",omitempty"`
	Name       string `json:",omitempty"`
}

// ToolCall is a call that a reply made. Arguments is JSON, as text.
type ToolCall struct{ ID, Name, Arguments string }

// Chat is one request: the history before a reply.
type Chat struct {
	// Tools are the definitions, each in OpenAI's form and compact.
	Tools    []json.RawMessage
	Messages []Message
}

// Salted returns the chat with words ahead of all its text. Some templates open with the system
// message and some with the tools, so the words go first in both. They must need no escape in JSON.
func (c Chat) Salted(words string) Chat {
	if len(c.Messages) > 0 && c.Messages[0].Role == System {
		c.Messages = slices.Clone(c.Messages)
		c.Messages[0].Content = words + "\n" + c.Messages[0].Content
	} else {
		c.Messages = slices.Concat([]Message{{Role: System, Content: words}}, c.Messages)
	}
	if len(c.Tools) > 0 {
		first := `{"type":"function","function":{"name":"none","description":"` + words + `","parameters":{"type":"object","properties":{}}}}`
		c.Tools = slices.Concat([]json.RawMessage{json.RawMessage(first)}, c.Tools)
	}
	return c
}
