package main

import (
	"os"

	"github.com/spf13/cobra"

	"ptitrace/analyze/dump"
	"ptitrace/analyze/table"
)

func init() { register(newDump) }

func newDump() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dump TRACE... -o DIR",
		Short: "Write out program sources, build options and logs",
		Long: `dump writes each program's source, IL or binary into a folder, with the options
and the log of each of its builds, and lists the files.`,
		Example: "  ptian dump run.ptr -o programs",
		Args:    needTraces,
	}
	dir := cmd.Flags().StringP("output", "o", "", "write into the folder `DIR`, which is created")
	filters, format := addFilters(cmd), addFormat(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if *dir == "" {
			return usagef("name a folder with -o")
		}
		run, err := filters.open(args)
		if err != nil {
			return err
		}
		defer run.Close()
		programs, err := dump.Programs(run, *dir)
		if err != nil {
			return err
		}
		for _, line := range programs.Notes {
			note(line)
		}
		if err := table.Write(os.Stdout, format.style(), programs.Files); err != nil {
			return err
		}
		return finish(run)
	}
	return cmd
}
