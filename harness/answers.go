package harness

import (
	"context"

	"github.com/pairsweep/pairsweep/rows"
)

func (r *runner) askAnswers(context.Context, *liveEngine) (*rows.Answers, error) { return nil, nil }
