//go:build !linux || !cgo

package card

// Open fails: NVML is a C library for Linux.
func Open(string) (Driver, error) {
	return nil, &OpenError{
		Reason: "this build cannot read a card: NVML needs Linux and cgo",
		Mend:   "on Linux with gcc installed, run `CGO_ENABLED=1 make build`",
	}
}
