package main

import "github.com/spf13/cobra"

func newShardCmd() *cobra.Command { return &cobra.Command{Use: "shard", Hidden: true} }
