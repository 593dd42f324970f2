// Package record runs a program with the shim preloaded and writes its trace.
package record

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"ptitrace/format"
	"ptitrace/record/capture"
	"ptitrace/record/drain"
	"ptitrace/record/ring"
	"ptitrace/record/shim"
)

// Options say what to run and how to record it.
type Options struct {
	Command []string
	// Output names the trace, which replaces any file there. If it is empty the
	// trace is run.ptr, and an earlier one is moved aside.
	Output string

	Conditional, HostOnly, NoWait bool
	DeviceSample                  int
	// MaxSize is where recording stops. 0 means 90% of the free space.
	MaxSize       int64
	OpenCLLibrary string
	// SystemClock times calls with clock_gettime even where the cycle counter would do.
	SystemClock bool
	CaptureOptions

	// LaterOutputs are files that the caller is going to write. Any other pipe that ptirec has
	// inherited is left to the program, so that its other end can tell when the program closes it.
	LaterOutputs []string
	// ReleaseStderr does so for stderr too. What is said after the program has closed it is lost.
	ReleaseStderr bool

	// Say shows the user a line while the program runs. Debug does too, and may be nil.
	Say, Debug func(line string)
}

// Result is how a recording went.
type Result struct {
	drain.Totals
	Exit
	// PID is the program's.
	PID  int
	Path string
	Size int64
	// Stopped says why recording ended before the program, if it did.
	Stopped string
	// Empty says why there are no calls, if there are none.
	Empty    string
	Captures capture.Totals
}

// recording is one run in progress.
type recording struct {
	Options
	notices
	target   target
	shim     string // the library's path
	session  *session
	clock    *drain.Clock
	region   *ring.Region
	program  *program
	drain    *drain.Drain
	captures *capture.Server // nil if there are to be none
}

// Run records a program to its end. If the program could not be started, the
// error is a *StartError. If the program ran and the recorder failed, there is
// both a result and an error.
func Run(o Options) (*Result, error) {
	if _, set := os.LookupEnv("PTI_ENABLE_COLLECTION"); set {
		o.Conditional = true
	}
	relay := newRelay()
	job := CurrentJob()
	r := &recording{Options: o}
	var err error
	if r.target, err = newTarget(o.Output, job); err != nil {
		return nil, err
	}
	if r.shim, err = shim.Path(); err != nil {
		return nil, err
	}
	library, err := chosenLibrary(o.OpenCLLibrary)
	if err != nil {
		return nil, err
	}
	captureKey, err := r.listenForCaptures()
	if err != nil {
		return nil, err
	}
	r.clock = drain.NewClock(o.SystemClock)
	r.region, err = ring.New(ring.Settings{
		UseCounter: r.clock.Counter, Conditional: o.Conditional, HostOnly: o.HostOnly, DeviceSample: o.DeviceSample,
		Capture: captureKey, Shim: r.shim, OpenCLLibrary: library,
	})
	if err != nil {
		return nil, err
	}
	r.notices = r.newNotices()
	r.session = newSession(r.region.File, r.shim)
	defer r.session.close()
	tellOuterRecorder()
	path := locate(o.Command[0])
	obstacle := inspect(path).obstacle
	if r.program, err = r.start(append(r.preload(obstacle), r.session.variable), relay); err != nil {
		return nil, err
	}
	if obstacle != "" {
		r.unreached.expect(child{path: path}, r.program.pid)
	}

	result := &Result{PID: r.program.pid, Path: r.target.path}
	if err = r.write(r.header(job), result); err != nil {
		r.region.Stop()
		r.captures.Stop()
		err = fmt.Errorf("recording to %s failed: %w", result.Path, err)
	}
	<-r.program.dismissed
	result.Exit = r.program.exit
	return result, err
}

func (r *recording) header(job Job) *format.Header {
	host, _ := os.Hostname()
	h := &format.Header{
		Release: format.Release, Host: host, Recorder: os.Getpid(), WallStart: r.clock.Start.UnixNano(), Clock: "monotonic",
		Job: job.ID, Rank: job.Rank, Ranks: job.Ranks,
		HostOnly: r.HostOnly, Conditional: r.Conditional, API: format.Builtin(),
	}
	for _, arg := range r.Command {
		h.Command = append(h.Command, strings.ToValidUTF8(arg, "\uFFFD"))
	}
	if r.clock.Counter {
		h.Clock = "tsc"
	}
	if r.DeviceSample > 1 {
		h.DeviceSample = r.DeviceSample
	}
	return h
}

// write makes the whole trace.
func (r *recording) write(header *format.Header, result *Result) (err error) {
	file, err := r.target.create()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	w, err := format.NewWriter(file, header)
	if err != nil {
		return err
	}
	limit := r.MaxSize
	if limit == 0 {
		limit = freeSpace(file) / 10 * 9
	}
	w.SetLimit(limit)
	rows := format.ChunkRows
	if limit > 0 {
		rows = int(min(max(limit/128, 64), format.ChunkRows)) // so that a small limit is well used
	}
	r.drain = drain.New(r.region, r.clock, w, rows)
	r.captures.Start(w, r.clock.Start)

	end := r.follow()
	r.finishNotices()
	result.Totals = r.drain.Finish()
	r.finishCaptures(file, w, result)
	result.Path = r.target.nameOf(file)
	switch err = r.drain.Err(); {
	case errors.Is(err, format.ErrSizeLimit) && r.MaxSize > 0:
		end.Stopped, err = "the trace reached --max-size", nil
	case errors.Is(err, format.ErrSizeLimit):
		end.Stopped = "the disk was nearly full"
		err = errors.New("the disk is nearly full: the trace stops early, to leave room for the program")
	case err != nil:
		end.Stopped = err.Error()
	case result.Calls == 0:
		result.Empty = r.whyEmpty(result.Processes)
	}
	if endErr := w.WriteRecord(format.KindEnd, end); err == nil {
		err = endErr
	}
	result.Stopped = end.Stopped
	result.Size, _ = w.Status()
	return err
}
