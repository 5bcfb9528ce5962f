package trace

// Input past these limits is refused. Each is far above any published trace.
const (
	// MaxBlockTokens is the largest block size.
	MaxBlockTokens = 1 << 20

	maxTokens     = 1 << 30 // in one prompt or answer
	maxRequests   = 100_000_000
	maxBlocks     = 1 << 28  // distinct
	maxIDs        = 1 << 22  // in one request, and so the cells in a row
	maxKeys       = 1 << 17  // in one object
	maxItems      = 1 << 21  // requests in one JSON object
	maxJoined     = 1 << 26  // blocks that Load spells out for turns that the file gives without them
	maxTurns      = 1 << 19  // in one WEKA conversation, and the messages in one record
	maxParts      = 1 << 16  // in one message, and the tools of a request
	maxCanonical  = 4 << 20  // bytes of JSON that are taken apart to sort their keys
	maxValueBytes = 1000     // of a number or a date
	maxNesting    = 32       // of WEKA agents
	maxRunning    = 1000     // WEKA agents that run beside one parent; with more, it waits for them
	maxKept       = 32 << 20 // bytes of text that Load holds before it knows the slice, where it can read the file again
	maxYears      = 100      // from the first request to the last
)

// sizeLimits bound the text of a trace. They are a value so that tests can
// reach them with small inputs.
type sizeLimits struct {
	record int   // one line or JSON object, and one stretch of blank space
	idle   int   // rows, brackets and comments between two requests; twice a spreadsheet's rows
	total  int64 // after decompression
	// Once past grace bytes, compressed input may grow at most ratio times. Real
	// traces grow under 10 times, and this stops a bomb long before total does.
	grace, ratio int64
}

func defaultLimits() sizeLimits {
	return sizeLimits{record: 64 << 20, idle: 1 << 21, total: 16 << 30, grace: 256 << 20, ratio: 200}
}
