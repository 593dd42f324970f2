package export

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"ptitrace/analyze"
)

// writeByTrace writes a part for each trace. Times count from the Unix epoch,
// the one origin that nodes share without talking to each other.
func (p part) writeByTrace() error {
	p.origin = 0
	for _, t := range p.run.Traces {
		p.traces = []*analyze.Trace{t}
		p.filter.Ranks = [][2]int{{t.Header.Rank, t.Header.Rank}}
		if err := p.write(); err != nil {
			return err
		}
	}
	return nil
}

// partitionOf names a trace's folder within a table's. The run's name begins with
// a word, because engines take a bare "1234.5" for a number.
func partitionOf(t *analyze.Trace) string {
	name := "job-" + t.Header.Job
	if t.Header.Job == "" {
		name = "at-" + time.Unix(0, t.Header.WallStart).UTC().Format("20060102T150405.000000000Z")
	}
	return filepath.Join("run="+escape(name), fmt.Sprint("rank=", t.Header.Rank))
}

// escape percent-codes a partition's value, as Hive does and its readers undo.
func escape(value string) string {
	return strings.NewReplacer("+", "%20", "~", "%7E").Replace(url.QueryEscape(value))
}
