package export_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"ptitrace/analyze"
	"ptitrace/analyze/render/export"
	"ptitrace/internal/tracegen"
)

func BenchmarkWrite(b *testing.B) {
	const events = 5_000_000
	for _, launches := range []float64{0.05, 0.9} {
		path := filepath.Join(b.TempDir(), "run.ptr")
		if err := (tracegen.Spec{Events: events, Launches: launches, Kernels: 20}).WriteFile(path); err != nil {
			b.Fatal(err)
		}
		for _, o := range []export.Options{
			{Format: export.Arrow}, {Format: export.Arrow, Args: true}, {Format: export.Parquet},
		} {
			b.Run(fmt.Sprintf("launches=%v/%s/args=%v", launches, o.Format, o.Args), func(b *testing.B) {
				b.ReportAllocs()
				dir := filepath.Join(b.TempDir(), "tables")
				for b.Loop() {
					run, err := analyze.Open([]string{path}, analyze.Filter{})
					if err != nil {
						b.Fatal(err)
					}
					if err := export.Write(run, dir, o); err != nil {
						b.Fatal(err)
					}
					run.Close()
					b.StopTimer()
					os.RemoveAll(dir)
					b.StartTimer()
				}
				b.ReportMetric(float64(b.N)*events/1e6/b.Elapsed().Seconds(), "Mrows/s")
			})
		}
	}
}
