package main

import "github.com/spf13/cobra"

func newAgreeCmd() *cobra.Command { return &cobra.Command{Use: "agree", Hidden: true} }
