package rows

// Answers is what one boot answered to the questions of same_answers.
type Answers struct{}

// SameAnswers says whether the arms answered alike.
type SameAnswers struct {
	// Result is "same", "differ" or "unknown".
	Result string `json:"result"`
}
