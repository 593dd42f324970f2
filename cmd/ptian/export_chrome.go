package main

import (
	"github.com/spf13/cobra"

	"ptitrace/analyze/chrome"
	"ptitrace/analyze/output"
)

func init() {
	var o chrome.Options
	exportTargets["chrome"] = exportTarget{
		addFlags: func(cmd *cobra.Command) {
			for _, f := range chrome.ViewFlags {
				cmd.Flags().Bool(f.Name, false, f.Usage)
			}
			addNaming(cmd, &o.Naming)
		},
		run: func(r *exportRequest) error { return exportChrome(r, o) },
	}
}

func exportChrome(r *exportRequest, o chrome.Options) error {
	for _, f := range chrome.ViewFlags {
		if wanted, _ := r.cmd.Flags().GetBool(f.Name); wanted {
			o.Views |= f.View
		}
	}
	if o.Args = r.args; o.Views == 0 {
		o.Views, o.Short = chrome.Default, true
	}
	run, err := r.filters.open(r.traces)
	if err != nil {
		return err
	}
	defer run.Close()
	if r.output != "-" {
		run.Progress = output.Progress("Exporting")
	}
	leftOut, err := chrome.WriteFile(r.output, run, o)
	if err != nil {
		return err
	}
	return finishWithout(run, leftOut)
}
