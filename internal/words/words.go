// Package words is the vocabulary that text prompts are built from: common
// English words chosen to be one token each when a space precedes them.
package words

import (
	_ "embed"
	"strings"
)

// Count is the length of List. It is a power of two, so ten bits pick a word.
const Count = 1024

//go:embed words.txt
var text string

// List returns Count distinct lower-case words in alphabetical order. Each
// call builds a new slice, which the caller may keep and change.
func List() []string {
	return strings.Fields(text)
}
