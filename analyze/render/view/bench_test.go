package view

import (
	"io"
	"path/filepath"
	"testing"

	"ptitrace/analyze"
	"ptitrace/analyze/explain"
	"ptitrace/analyze/report"
	"ptitrace/internal/tracegen"
)

// BenchmarkBesideReport times explain and view next to the report whose time they are held to.
func BenchmarkBesideReport(b *testing.B) {
	for shape, launches := range map[string]float64{"calls": 0.05, "launches": 0.9} {
		path := filepath.Join(b.TempDir(), "run.ptr")
		if err := (tracegen.Spec{Events: 10_000_000, Launches: launches, Kernels: 20}).WriteFile(path); err != nil {
			b.Fatal(err)
		}
		bench := func(name string, ask func(*analyze.Run) error) {
			b.Run(shape+"/"+name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					run, err := analyze.Open([]string{path}, analyze.Filter{})
					if err == nil {
						err = ask(run)
						run.Close()
					}
					if err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		bench("report", func(run *analyze.Run) error {
			_, err := report.Build(run, report.Options{})
			return err
		})
		bench("explain", func(run *analyze.Run) error {
			_, err := explain.Build(run, explain.Options{})
			return err
		})
		bench("view", func(run *analyze.Run) error {
			page, err := Build(run, Options{Detail: DefaultDetail})
			if err != nil {
				return err
			}
			return page.Write(io.Discard)
		})
	}
}
