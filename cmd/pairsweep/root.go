package main

import "github.com/spf13/cobra"

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "pairsweep",
		Short:         "Measure how much more load one LLM server configuration sustains than another",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		newSchemaCmd(),
		newOracleCmd(),
		newReplayCmd(),
		newTraceCmd(),
		newSimCmd(),
	)
	return root
}
