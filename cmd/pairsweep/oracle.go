package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/pairsweep/pairsweep/internal/fault"
	"github.com/pairsweep/pairsweep/internal/oracle"
	"github.com/pairsweep/pairsweep/internal/trace"
)

func newOracleCmd() *cobra.Command {
	var (
		o        trace.Options
		settings oracle.Settings
		asJSON   bool
	)
	cmd := &cobra.Command{
		Use:   "oracle TRACE",
		Short: "Report the reuse that a trace holds, and what a cache would get of it",
		Long: `Report, with no engine and no GPU, the highest hit rate that a trace allows, what
a cache of your size would hit, and what a host tier could add.

` + traceArgHelp,
		Example: "  pairsweep oracle public:mooncake-conversation --requests 600 --block-tokens 64 --capacity-tokens 65536",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := settings.Check(); err != nil {
				return fault.BadInput.Wrap(err)
			}
			for _, name := range [...]string{"block-tokens", "capacity-tokens", "engine-block-tokens"} {
				if f := cmd.Flag(name); f.Changed && f.Value.String() == "0" { // the oracle would take 0 for its default
					return fault.BadInput.Errorf("--%s is 0; give at least 1", name)
				}
			}
			settings.Trace, o.FallbackBlockTokens = args[0], settings.BlockTokens
			s, err := readSlice(cmd, args[0], o)
			if err != nil {
				return err
			}
			r, err := oracle.NewReport(cmd.Context(), s, settings)
			if err != nil {
				return fault.BadInput.Wrap(err)
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), r)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), r.Markdown())
			return err
		},
	}
	bindSliceFlags(cmd, &o)
	f := cmd.Flags()
	f.IntVar(&o.BlockTokens, "trace-block-tokens", 0, "the trace's own block size (default: inferred)")
	f.IntVar(&settings.BlockTokens, "block-tokens", 0, "tokens served for each trace block (default: the trace's own size)")
	f.IntVar(&settings.CapacityTokens, "capacity-tokens", 0, "size of the cache on the card (default 65536)")
	f.IntVar(&settings.HostTokens, "host-tokens", 0, "also show a host tier of this size")
	f.IntVar(&settings.Step, "engine-block-tokens", 0, "the engine's block size, for the vllm policy (default 16)")
	f.BoolVar(&asJSON, "json", false, "print JSON and not Markdown")
	return cmd
}
