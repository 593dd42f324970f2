package diff

import (
	"path/filepath"
	"testing"

	"ptitrace/analyze"
	"ptitrace/analyze/report"
	"ptitrace/internal/tracegen"
)

// BenchmarkCompare sets a comparison, with and without argument values, beside the two reports.
func BenchmarkCompare(b *testing.B) {
	for name, spec := range map[string]tracegen.Spec{
		"mixed":    {Launches: 0.05, Kernels: 20},
		"launches": {Launches: 0.9, Kernels: 20},
		"names":    {Launches: 0.25, Kernels: 100_000},
		"threads":  {Launches: 0.05, Kernels: 20, Threads: 1000},
	} {
		b.Run(name, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "run.ptr")
			spec.Events = 5_000_000
			check(b, spec.WriteFile(path))
			b.Run("reports", func(b *testing.B) {
				for b.Loop() {
					for range 2 {
						run, err := analyze.Open([]string{path}, analyze.Filter{})
						check(b, err)
						_, err = report.Build(run, report.Options{})
						check(b, err)
						run.Close()
					}
				}
			})
			for name, opt := range map[string]Options{"diff": {}, "arguments": {Arguments: true}} {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						compare(b, path, path, opt, analyze.Filter{})
					}
				})
			}
		})
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func compare(t testing.TB, a, b string, opt Options, filter analyze.Filter) *Result {
	t.Helper()
	sides, err := Open([2]string{a, b}, filter)
	check(t, err)
	defer sides[0].Close()
	defer sides[1].Close()
	result, err := Compare(sides[0], sides[1], opt)
	check(t, err)
	return result
}
