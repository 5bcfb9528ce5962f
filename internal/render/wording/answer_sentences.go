package wording

func answerSentences() table { return table{} }
