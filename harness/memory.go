package harness

import "runtime/debug"

// frugal has the collector keep the heap close to a large point's rows while
// they are judged and stored, when nothing is being timed. Call done once they are dropped.
func frugal(requests int) (done func()) {
	const large = 100_000
	if requests <= large {
		return func() {}
	}
	percent := debug.SetGCPercent(5)
	return func() {
		debug.SetGCPercent(percent)
		debug.FreeOSMemory()
	}
}
