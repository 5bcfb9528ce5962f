package engines

import (
	"context"

	"github.com/pairsweep/pairsweep/engines/internal/wire"
)

// openai is any server with /v1/completions. It is sent only standard fields.
func openai() dialect {
	return dialect{
		name:   "openai",
		knobs:  map[string]knob{keyCache: {}, keyContext: {}},
		health: "/v1/models",
		detect: func(context.Context, *wire.Client, []listedModel) bool { return true },
		read: func(ctx context.Context, e *Engine, _ listedModel) error {
			// Such a server may list its models to anyone, or have no completions at all.
			_, err := e.try(ctx, trialPrompt())
			return err
		},
		route: "/v1/completions", format: wire.Events, request: completionRequest, lengthKey: "max_tokens",
	}
}

func completionRequest(e *Engine) object {
	return object{"model": e.model, "temperature": 0, "stream": true, "stream_options": object{"include_usage": true}}
}

// fixedLengthRequest is for the engines that can ignore EOS.
func fixedLengthRequest(e *Engine) object {
	fields := completionRequest(e)
	fields["ignore_eos"] = true
	return fields
}
