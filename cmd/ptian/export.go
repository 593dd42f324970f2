package main

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func init() { register(newExport) }

// exportRequest is the command line of export, apart from --to.
type exportRequest struct {
	cmd     *cobra.Command
	traces  []string
	filters *filterFlags
	output  string
	args    bool
}

// exportTarget is one value of --to. The file of each adds it to exportTargets in its init.
type exportTarget struct {
	// addFlags, if set, adds the flags that only this target takes.
	addFlags func(*cobra.Command)
	run      func(*exportRequest) error
}

var exportTargets = map[string]exportTarget{}

func newExport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export TRACE... --to FORMAT -o PATH",
		Short: "Convert traces for notebooks, query engines and trace viewers",
		Long: `export writes a folder of Arrow or Parquet tables, which pandas, Polars, DuckDB,
Dask and Spark open, or one JSON file for Perfetto and chrome://tracing.`,
		Example: `  ptian export run.ptr --to parquet -o tables
  ptian export run.rank3.ptr --to parquet --partition -o dataset
  ptian export run.ptr --to chrome -o trace.json`,
		Args: needTraces,
	}
	request := &exportRequest{cmd: cmd, filters: addFilters(cmd)}
	names := slices.Sorted(maps.Keys(exportTargets))
	to := addChoice(cmd, "to", "`FORMAT` to write", "", names...)
	cmd.Flags().StringVarP(&request.output, "output", "o", "", "the folder of tables, or the JSON file, to write at `PATH`")
	cmd.Flags().BoolVar(&request.args, "args", false, "include each call's arguments")
	// owners is, for each flag, the one target that takes it, or "" if all do.
	owners := map[string]string{}
	for _, name := range slices.Concat([]string{""}, names) {
		if addFlags := exportTargets[name].addFlags; addFlags != nil {
			addFlags(cmd)
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if _, known := owners[f.Name]; !known {
				owners[f.Name] = name
			}
		})
	}
	cmd.RunE = func(_ *cobra.Command, traces []string) error {
		if to.value == "" || request.output == "" {
			return usagef("say what to write and where, as in '--to parquet -o tables'")
		}
		for flag, owner := range owners {
			if owner != "" && owner != to.value && cmd.Flags().Changed(flag) {
				return usagef("--%s goes with --to %s", flag, owner)
			}
		}
		request.traces = traces
		return exportTargets[to.value].run(request)
	}
	return cmd
}
