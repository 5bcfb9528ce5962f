package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pairsweep/pairsweep/harness"
	"github.com/pairsweep/pairsweep/internal/plain"
)

// progress prints a line at a time to standard error.
func progress(cmd *cobra.Command) func(string) {
	return func(line string) { fmt.Fprintln(cmd.ErrOrStderr(), plain.Line(line)) }
}

func env(cmd *cobra.Command) harness.Env { return harness.Env{Progress: progress(cmd)} }
