package host

import (
	"context"
	"errors"
	"net"

	"github.com/pairsweep/pairsweep/rows"
)

type builtin struct {
	cancel context.CancelFunc
	done   chan struct{}
}

// StartBuiltin runs serve in this process on a loopback port, and returns that port.
func StartBuiltin(spec Spec, serve func(context.Context, net.Listener) error) (Instance, int, error) {
	l, err := listen(spec.Port)
	if err != nil {
		return nil, 0, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	b := &builtin{cancel, make(chan struct{})}
	go func() {
		defer close(b.done)
		defer l.Close()
		if err := serve(ctx, l); err != nil {
			_, _ = spec.Log.Write([]byte(err.Error() + "\n")) // there is nowhere else to say it
		}
	}()
	return b, l.Addr().(*net.TCPAddr).Port, nil
}

func (b *builtin) PID() int              { return 0 }
func (b *builtin) Gone() <-chan struct{} { return b.done }

func (b *builtin) Fault(context.Context) *rows.Fault {
	if closed(b.done) {
		return faultf(rows.FaultCrash, "the built-in engine stopped")
	}
	return nil
}

func (b *builtin) Stop() error {
	b.cancel()
	if !await(b.done, goneTimeout) {
		return errors.New("the built-in engine did not stop")
	}
	return nil
}
