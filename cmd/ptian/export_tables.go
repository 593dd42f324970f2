package main

import (
	"github.com/spf13/cobra"

	"ptitrace/analyze"
	"ptitrace/analyze/export"
	"ptitrace/analyze/output"
)

func init() {
	exportTargets[string(export.Arrow)] = exportTarget{run: func(r *exportRequest) error { return exportTables(r, export.Arrow) }}
	exportTargets[string(export.Parquet)] = exportTarget{
		addFlags: func(cmd *cobra.Command) {
			cmd.Flags().Bool("partition", false, "with --to parquet, add each trace to a Hive-partitioned dataset that other nodes write too")
		},
		run: func(r *exportRequest) error { return exportTables(r, export.Parquet) },
	}
}

func exportTables(r *exportRequest, to export.Format) error {
	if r.output == "-" {
		return usagef("--to %s writes a folder of tables, which cannot go to stdout", to)
	}
	options := export.Options{Format: to, Args: r.args}
	options.Partition, _ = r.cmd.Flags().GetBool("partition")
	runs, err := openForExport(r, options.Partition)
	if err != nil {
		return err
	}
	for _, run := range runs {
		defer run.Close()
	}
	for _, run := range runs {
		run.Progress = output.Progress("Exporting")
		if err := export.Write(run, r.output, options); err != nil {
			return err
		}
	}
	return finish(runs...)
}

// openForExport keeps separate runs apart for a dataset, which has a partition for each.
func openForExport(r *exportRequest, apart bool) ([]*analyze.Run, error) {
	if !apart {
		run, err := r.filters.open(r.traces)
		return []*analyze.Run{run}, err
	}
	if err := r.filters.check(); err != nil {
		return nil, err
	}
	return analyze.OpenRuns(r.traces, r.filters.Filter)
}
