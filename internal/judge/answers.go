package judge

func concludeAnswers(facts) {}
