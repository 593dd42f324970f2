package calllog

import (
	"fmt"
	"io"
	"path/filepath"
	"testing"

	"ptitrace/format"
	"ptitrace/internal/testrun"
	"ptitrace/internal/tracegen"
)

func BenchmarkWrite(b *testing.B) {
	for _, spec := range []tracegen.Spec{{Threads: 1}, {Launches: 1, Threads: 1}, {Launches: 0.25, Threads: 4}} {
		b.Run(fmt.Sprintf("launches=%g/threads=%d", spec.Launches, spec.Threads), func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "run.ptr")
			spec.Events, spec.Kernels = 3_000_000, 20
			if err := spec.WriteFile(path); err != nil {
				b.Fatal(err)
			}
			run := testrun.Open(b, path)
			b.ReportAllocs()
			for b.Loop() {
				if err := Write(io.Discard, run, Options{}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(run.Rows(format.KindCalls))*float64(b.N)/b.Elapsed().Seconds()/1e6, "Mcalls/s")
		})
	}
}
