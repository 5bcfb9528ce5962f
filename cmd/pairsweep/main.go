// Command pairsweep measures how much more load one LLM server configuration
// sustains than another, and writes evidence that a stranger can check.
//
// Results go to standard output and progress to standard error. An error is
// printed once, here, and its class picks the exit code.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pairsweep/pairsweep/internal/fault"
	"github.com/pairsweep/pairsweep/internal/plain"
)

func main() { os.Exit(execute()) }

func execute() int {
	ctx, stop := interruptible()
	defer stop()
	root := newRoot()
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmd.ValidateRequiredFlags(); err != nil {
			return err
		}
		if err := cmd.ValidateFlagGroups(); err != nil {
			return err
		}
		started = true
		return nil
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		err = fault.BadInput.Errorf("%w\nSee: %s --help", err, cmd.CommandPath())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "pairsweep:", plain.Lines(err.Error()))
	}
	return int(fault.KindOf(err))
}

// interruptible returns a context that the first signal cancels, so that
// engines are removed and the rows sealed. The second signal exits at once.
func interruptible() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // under nohup the run must outlive the terminal
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		<-signals
		cancel()
		<-signals
		os.Exit(int(fault.Interrupted))
	}()
	return ctx, cancel
}
