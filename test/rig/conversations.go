package rig

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
)

// Conversations returns a seeded block trace. Each conversation has up to so many turns, and each turn adds one block to the last.
func Conversations(count, turns, blockTokens int, answerTokens func(*rand.Rand) int) (lines []byte) {
	rng, next := rand.New(rand.NewPCG(53, 0)), 0
	for conversation := range count {
		var ids []int
		for range turns - rng.IntN((turns+1)/2) {
			ids, next = append(ids, next), next+1
			list, _ := json.Marshal(ids) // numbers cannot fail
			lines = fmt.Appendf(lines, `{"timestamp": %d, "session_id": "c%d", "input_length": %d, "output_length": %d, "hash_ids": %s}`+"\n",
				next, conversation, len(ids)*blockTokens, answerTokens(rng), list)
		}
	}
	return lines
}
