// Package report sums up a run: API timing, device timing and submission
// intervals, whole or split by rank, process, thread, device or queue.
// docs/reports.md says what each number means.
package report

import (
	"cmp"

	"ptitrace/analyze"
	"ptitrace/analyze/hist"
	"ptitrace/analyze/sample"
	"ptitrace/analyze/scan"
)

// Sections is a set of the parts of a report.
type Sections uint8

// The sections. DeviceTiming and Submission are two views of the same rows.
const (
	APITiming Sections = 1 << iota
	DeviceTiming
	Submission

	AllSections = APITiming | DeviceTiming | Submission
)

// Options say what a report holds.
type Options struct {
	// Sections is all of them if it is 0.
	Sections Sections
	// Verbose splits device rows by their Shape.
	Verbose bool
	By      By
	// Histograms gives each device row its Times.
	Histograms bool
	// Scan, if set, reads the run in place of analyze.Scan, so that another analysis can share
	// the reading. It makes one consumer for each worker, and may give it more than q asks for.
	Scan func(q scan.Query, newConsumer func() scan.Consumer) error
	// NewDetail, if set, gives each device row a Detail and its Times.
	NewDetail func() Detail
}

// Detail gathers more about a device row than a report needs, in the report's own scan.
type Detail interface {
	// AddToEach adds the rows from this one on, each to its own detail. They have the columns of a verbose report and Time.
	AddToEach(details []Detail, b *scan.Commands, from int)
	Merge(other Detail)
}

// Report is the result. Its JSON is a contract with users' scripts.
type Report struct {
	Complete bool `json:"complete"`
	// Notes are the run's, and then Remarks.
	Notes   []string `json:"notes"`
	TotalNS int64    `json:"total_ns"`
	// Rows go by time, the greatest first. Under Options.By the rows of one name stay together.
	API    []APIRow    `json:"api"`
	Device []DeviceRow `json:"device"`
	// InFlight lists the calls that never returned.
	InFlight  []InFlight  `json:"in_flight"`
	Recorder  Recorder    `json:"recorder"`
	Imbalance []Imbalance `json:"imbalance,omitempty"`

	// Remarks say in words what the tables for people show: calls in flight, untimed commands, stalls.
	Remarks []string     `json:"-"`
	Options Options      `json:"-"`
	Run     *analyze.Run `json:"-"`
}

// Stats describes the times of the calls that returned, or of the timed commands.
type Stats struct {
	TotalNS int64 `json:"total_ns"`
	MeanNS  int64 `json:"mean_ns"`
	MinNS   int64 `json:"min_ns"`
	MaxNS   int64 `json:"max_ns"`
	P50NS   int64 `json:"p50_ns"`
	P99NS   int64 `json:"p99_ns"`
}

func statsOf(h *hist.Histogram) Stats {
	var p [2]int64
	h.Quantiles(p[:], 0.5, 0.99)
	return Stats{h.Sum, h.Mean(), h.Min, h.Max, p[0], p[1]}
}

// APIRow is the calls of one function to one backend. A call's time leaves out
// that of the calls made from callbacks inside it.
type APIRow struct {
	Backend string `json:"backend"`
	Name    string `json:"name"`
	// API is format.OpenCL or format.LevelZero.
	API string `json:"api"`
	*Group
	// Calls includes the Unreturned ones, which have no time.
	Calls      int64 `json:"calls"`
	Errors     int64 `json:"errors"`
	Unreturned int64 `json:"unreturned,omitempty"`
	Stats
	Times *hist.Histogram `json:"-"`
}

// DeviceRow is the commands of one operation on one model of device.
type DeviceRow struct {
	Backend string `json:"backend"`
	Device  string `json:"device"`
	Name    string `json:"name"`
	Kind    string `json:"kind"`
	// Operation indexes Run.Operations. Program and Options tell kernels of one name apart.
	Operation uint32 `json:"-"`
	Program   string `json:"program,omitempty"`
	Options   string `json:"options,omitempty"`
	*Group
	*Shape
	Calls int64 `json:"calls"`
	Timed int64 `json:"timed"`
	Stats
	QueuedNS int64 `json:"queued_ns"`
	SubmitNS int64 `json:"submit_ns"`
	// Bytes covers all Calls; BytesPerSecond the timed ones.
	Bytes          int64         `json:"bytes"`
	BytesPerSecond int64         `json:"bytes_per_s,omitempty"`
	Untimed        *scan.Untimed `json:"untimed,omitempty"`
	// Captured counts the timed commands that the recorder disturbed by copying their memory.
	Captured int64 `json:"captured,omitempty"`
	// Estimate is set if a trace was recorded with --device-sample.
	*Estimate
	// Times and Detail are set if the Options ask for them.
	Times  *hist.Histogram `json:"-"`
	Detail Detail          `json:"-"`
}

// Shape is what Options.Verbose splits rows by: a launch's sizes, or a transfer's.
type Shape struct {
	SIMD uint32 `json:"simd,omitzero"`
	// Unused dimensions are 1, and a local size left to the driver is all 0.
	Global [3]int64 `json:"global_size"`
	Local  [3]int64 `json:"local_size"`
	Size   int64    `json:"size,omitzero"`
	// Direction is Level Zero's, such as "H2D".
	Direction string `json:"direction,omitzero"`
}

// Estimate adds the commands that were not sampled to a row's total.
type Estimate struct {
	EstimatedTotalNS int64 `json:"estimated_total_ns"`
	// EstimatedErrorNS is half of the 95% interval, or nil if the sample is too small to give one.
	EstimatedErrorNS *int64 `json:"estimated_error_ns"`
}

func estimateOf(e sample.Estimate) *Estimate {
	if e.ErrorNS == sample.Unbounded {
		return &Estimate{EstimatedTotalNS: e.TotalNS}
	}
	return &Estimate{e.TotalNS, &e.ErrorNS}
}

// Time is the row's total with its error: an estimate under sampling, else exact.
func (r *DeviceRow) Time() sample.Estimate {
	switch {
	case r.Estimate == nil:
		return sample.Estimate{TotalNS: r.TotalNS}
	case r.EstimatedErrorNS == nil:
		return sample.Estimate{TotalNS: r.EstimatedTotalNS, ErrorNS: sample.Unbounded}
	default:
		return sample.Estimate{TotalNS: r.EstimatedTotalNS, ErrorNS: *r.EstimatedErrorNS}
	}
}

// Recorder is time that the program's threads lost to the recorder, outside any call's time.
type Recorder struct {
	Stalls  int64 `json:"stalls"`
	StallNS int64 `json:"stall_ns"`
	// BookkeepingNS covers stretches of about 20 microseconds or more, and may include stalls.
	BookkeepingNS int64 `json:"bookkeeping_ns"`
}

// Build reads the run, under its filter.
func Build(run *analyze.Run, opt Options) (*Report, error) {
	opt.Sections = cmp.Or(opt.Sections, AllSections)
	groups := newGrouping(run, opt.By)
	sums, err := sum(run, opt, groups)
	if err != nil {
		return nil, err
	}
	r := &Report{TotalNS: run.Duration(), Recorder: sums.recorder, Options: opt, Run: run}
	r.API, r.Device = sums.calls.rows(), sums.commands.rows()
	if opt.Sections&APITiming == 0 {
		r.API = r.API[:0]
	}
	if r.InFlight, err = findInFlight(run, sums.calls.unreturned); err != nil {
		return nil, err
	}
	r.sort()
	if opt.By != Whole {
		r.Imbalance = r.imbalance(groups)
	}
	r.Remarks = r.remarks()
	r.Complete, r.Notes = run.Complete(), append(run.Notes(), r.Remarks...)
	return r, nil
}
