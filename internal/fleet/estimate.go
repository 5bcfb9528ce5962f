package fleet

import "slices"

// bytesPerToken is what llm-d's estimate backend takes a token of text to be.
const bytesPerToken = 4

// Text is one prompt: the bytes that the router would pack, and the tokens that a server counts.
type Text struct{ Bytes, Tokens int }

// Estimate is how far a router's estimate of some prompts lies from the servers' counts.
type Estimate struct {
	Prompts         int `json:"prompts"`
	EstimatedTokens int `json:"estimated_tokens"`
	CountedTokens   int `json:"counted_tokens"`
	// Ratio is estimated over counted, of all the prompts together. The other three are of single prompts.
	Ratio        float64 `json:"ratio"`
	LowestRatio  float64 `json:"lowest_ratio"`
	MedianRatio  float64 `json:"median_ratio"`
	HighestRatio float64 `json:"highest_ratio"`
	// LeftOut counts the prompts that are not text alone, such as token ids and images.
	LeftOut int `json:"left_out"`
}

// EstimateOf takes one text or more, none of them counted as no tokens.
func EstimateOf(texts []Text, leftOut int) Estimate {
	e, ratios := Estimate{Prompts: len(texts), LeftOut: leftOut}, make([]float64, len(texts))
	for i, t := range texts {
		estimated := (t.Bytes + bytesPerToken - 1) / bytesPerToken
		e.EstimatedTokens, e.CountedTokens = e.EstimatedTokens+estimated, e.CountedTokens+t.Tokens
		ratios[i] = float64(estimated) / float64(t.Tokens)
	}
	slices.Sort(ratios)
	n := len(ratios)
	e.Ratio = float64(e.EstimatedTokens) / float64(e.CountedTokens)
	e.LowestRatio, e.MedianRatio, e.HighestRatio = ratios[0], (ratios[(n-1)/2]+ratios[n/2])/2, ratios[n-1]
	return e
}
