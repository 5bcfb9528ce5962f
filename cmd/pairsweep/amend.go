package main

import "github.com/spf13/cobra"

func newAmendCmd() *cobra.Command { return &cobra.Command{Use: "amend", Hidden: true} }
