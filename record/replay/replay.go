// Package replay runs captured launches again, without their program, and
// compares what they write with what they wrote then.
//
// A replay executes code from a trace. It does so in a child process (package
// worker), which contains a crash or a hang but is no sandbox.
package replay

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"ptitrace/format"
	"ptitrace/internal/flagvalue"
	"ptitrace/record/replay/cl"
	"ptitrace/record/replay/worker"
)

// Options says what to replay, and what to change.
type Options struct {
	// Wanted chooses kernels by name, and Launches chooses among their launches. Their zero values choose all.
	Wanted   func(name string) bool
	Launches flagvalue.Ranges
	// Device is as for ChooseDevice.
	Device string
	// Repeats is the number of timed runs, which follow the one that is compared.
	Repeats   int
	Tolerance Tolerance
	Types     flagvalue.Types

	// Source, BuildOptions and Local replace the captured ones unless they are nil.
	// A Local of zeros leaves the size to the driver.
	Source       []byte
	BuildOptions *string
	Local        []uint64
	// MoreOptions is appended to the build options.
	MoreOptions string
}

// Result is the outcome of replaying one launch.
type Result struct {
	// Capture has the sizes that the replay used.
	Capture *format.Capture
	// Kernel is the kernel's name for people, as Trace.Label gives it.
	Kernel, Device string
	Comparison
	// Doubts says in which ways the replayed program may not be the one that was captured.
	Doubts []string
	// Err is set if the verdict is NotReplayed.
	Err error
	// Times holds the device's time for each repeat that it timed.
	Times []time.Duration
}

// Run replays the launches that the options choose, and hands each result to report.
func Run(t *Trace, w *worker.Client, opts Options, report func(Result)) error {
	chosen := slices.DeleteFunc(slices.Clone(t.Launches), func(c format.Capture) bool {
		return opts.Wanted != nil && !opts.Wanted(c.Kernel) || !opts.Launches.Has(c.Number)
	})
	switch {
	case t.reader.Header.Redacted:
		return errors.New("the trace was redacted, which removes captured launches")
	case len(t.Launches) == 0:
		return errors.New("the trace holds no captured launch; record with --capture REGEX")
	case len(chosen) == 0:
		return fmt.Errorf("none of the trace's %d captured launches is among those asked for", len(t.Launches))
	}
	if err := opts.Types.Check(chosen); err != nil {
		return err
	}
	devices, err := w.Devices()
	if err != nil {
		return err
	}
	r := &replayer{Options: opts, trace: t, worker: w, devices: devices, builds: map[buildKey]preparedBuild{}}
	for _, c := range chosen {
		device, err := ChooseDevice(devices, opts.Device, t.Device(c.Device))
		if err != nil {
			return err
		}
		result := Result{Capture: &c, Kernel: t.Label(c.KernelID, c.Kernel), Device: devices[device].Name}
		result.Err = r.replay(&result, device)
		if result.Err != nil {
			result.Verdict = NotReplayed
		}
		report(result)
	}
	return nil
}

type replayer struct {
	Options
	trace   *Trace
	worker  *worker.Client
	devices []cl.Device
	builds  map[buildKey]preparedBuild
}

// buildKey is a kernel, the device that it was captured on, and the index of the one that replays it.
type buildKey struct {
	kernel, captured uint32
	device           int
}

// preparedBuild keeps a failure too, so that a thousand launches do not each wait for it.
type preparedBuild struct {
	program worker.Program
	err     error
}

func (r *replayer) replay(result *Result, device int) error {
	c := result.Capture
	r.Types.Apply(&c.Launch)
	if err := r.resize(&c.Launch); err != nil {
		return err
	}
	if c.Obstacle != "" {
		return errors.New(c.Obstacle)
	}
	if err := r.build(c, device); err != nil {
		return err
	}
	if r.Source == nil {
		result.Doubts = r.trace.recipe(c.KernelID).doubts
	}
	before, want, err := r.trace.Memory.Read(c)
	if err != nil {
		return err
	}
	got, err := RunOnce(r.worker, &c.Launch, before)
	if err != nil {
		return err
	}
	result.Verdict = Unchecked
	if !c.Unfinished {
		result.Comparison = r.Tolerance.Compare(&c.Launch, want, got)
	}
	for range r.Repeats {
		elapsed, err := r.worker.Run()
		if err != nil {
			return err
		}
		if elapsed > 0 {
			result.Times = append(result.Times, elapsed)
		}
	}
	if result.Verdict == Different && r.Repeats > 0 {
		again, err := readAll(r.worker, len(got))
		if err == nil && r.Tolerance.Compare(&c.Launch, got, again).Verdict == Different {
			const racy = "its replays also differ from one another, as when work-items race"
			result.Differences = append(result.Differences, racy)
		}
		return err
	}
	return nil
}

// RunOnce runs a launch of the worker's current program, and returns its memory afterwards.
func RunOnce(w *worker.Client, launch *format.Launch, before [][]byte) ([][]byte, error) {
	if err := w.Load(launch, before); err != nil {
		return nil, err
	}
	if _, err := w.Run(); err != nil {
		return nil, err
	}
	return readAll(w, len(before))
}

func readAll(w *worker.Client, regions int) ([][]byte, error) {
	after := make([][]byte, regions)
	for region := range after {
		var err error
		after[region], err = w.Read(region)
		if err != nil {
			return nil, err
		}
	}
	return after, nil
}

func (r *replayer) resize(l *format.Launch) error {
	switch {
	case r.Local == nil:
	case slices.Max(r.Local) == 0:
		l.Local = nil
	case len(r.Local) != len(l.Global):
		return fmt.Errorf("the launch has %d dimensions, and the local size has %d", len(l.Global), len(r.Local))
	default:
		l.Local = r.Local
	}
	return nil
}

func (r *replayer) build(c *format.Capture, device int) error {
	key := buildKey{c.KernelID, c.Device, device}
	b, known := r.builds[key]
	if !known {
		b.program, b.err = r.trace.Program(c.KernelID)
		if b.err == nil {
			b.program, b.err = r.adapt(b.program, r.trace.Device(c.Device), &r.devices[device])
		}
	}
	if b.err == nil {
		b.err = r.worker.Build(device, b.program)
	}
	r.builds[key] = b
	return b.err
}
