package main

import "github.com/spf13/cobra"

func newCalibrateCmd() *cobra.Command { return &cobra.Command{Use: "calibrate", Hidden: true} }
