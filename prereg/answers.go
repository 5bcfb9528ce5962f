package prereg

// SameAnswers describes the check that the arms answer alike.
type SameAnswers struct{}

func (p *Protocol) resolveSameAnswers(*checker) {}
