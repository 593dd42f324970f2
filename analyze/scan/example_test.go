package scan_test

import (
	"fmt"
	"log"
	"regexp"

	"github.com/apache/arrow/go/v17/arrow/array"

	"ptitrace/analyze"
	"ptitrace/analyze/scan"
)

// This program opens a trace, and reads its launches as Arrow records.
func Example() {
	filter := analyze.Filter{Function: regexp.MustCompile("NDRange")}
	run, err := analyze.Open([]string{"../../testdata/traces/version-1/captured.ptr"}, filter)
	if err != nil {
		log.Fatal(err)
	}
	defer run.Close()

	query := scan.Query{Commands: scan.Kernels | scan.Intervals}
	err = scan.Rows(run, query, func(batch scan.Batch, from, to int) error {
		record := batch.Record()
		names := record.Column(record.Schema().FieldIndices("name")[0])
		durations := record.Column(record.Schema().FieldIndices("duration_ns")[0]).(*array.Int64)
		for row := from; row < to; row++ {
			fmt.Println(names.ValueStr(row), durations.Value(row))
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// matmul_naive 29745
	// matmul_tiled 49934
}
