// Package record runs a program with the shim preloaded and writes its trace.
package record

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"ptitrace/format"
	"ptitrace/record/capture"
	"ptitrace/record/drain"
	"ptitrace/record/ring"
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
	region   *ring.Region
	notices  *notices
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
	job := CurrentJob()
	target, err := newTarget(o.Output, job)
	if err != nil {
		return nil, err
	}
	r := &recording{Options: o}
	env, err := r.preload()
	if err != nil {
		return nil, err
	}
	captureKey, err := r.listenForCaptures(target)
	if err != nil {
		return nil, err
	}
	clock := drain.NewClock(o.SystemClock)
	r.region, err = ring.New(ring.Settings{
		UseCounter: clock.Counter, Conditional: o.Conditional, HostOnly: o.HostOnly, DeviceSample: o.DeviceSample,
		Capture: captureKey,
	})
	if err != nil {
		return nil, err
	}
	if r.notices, err = newNotices(o.Debug); err != nil {
		return nil, err
	}
	env = append(env, sessionVariable(r.notices.pipe, r.region.File))
	if r.program, err = start(o.Command, env, clock.Now, r.region.Wake); err != nil {
		return nil, err
	}

	result := &Result{PID: r.program.pid, Path: target.path}
	if err = r.write(target, r.header(clock, job), clock, result); err != nil {
		r.region.Stop()
		r.captures.Stop()
		err = fmt.Errorf("recording to %s failed: %w", result.Path, err)
	}
	<-r.program.done
	result.Exit = r.program.exit
	return result, err
}

func (r *recording) header(clock *drain.Clock, job Job) *format.Header {
	host, _ := os.Hostname()
	h := &format.Header{
		Release: format.Release, Host: host, WallStart: clock.Start.UnixNano(), Clock: "monotonic",
		Job: job.ID, Rank: job.Rank, Ranks: job.Ranks,
		HostOnly: r.HostOnly, Conditional: r.Conditional, API: format.Builtin(),
	}
	for _, arg := range r.Command {
		h.Command = append(h.Command, strings.ToValidUTF8(arg, "\uFFFD"))
	}
	if clock.Counter {
		h.Clock = "tsc"
	}
	if r.DeviceSample > 1 {
		h.DeviceSample = r.DeviceSample
	}
	return h
}

// write makes the whole trace.
func (r *recording) write(target target, header *format.Header, clock *drain.Clock, result *Result) (err error) {
	file, err := target.create()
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
	r.drain = drain.New(r.region, clock, w, rows)
	r.captures.Start(w, clock.Start)

	end := r.follow(clock)
	result.Totals = r.drain.Finish()
	r.finishCaptures(file, target, w, result)
	result.Path = target.nameOf(file)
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

// follow drains until the program, and any child of it that has made calls, has ended.
func (r *recording) follow(clock *drain.Clock) format.End {
	const patience = 100 * time.Millisecond // a child that is just about to end is not worth a line
	announced, outlived := false, false
	for {
		r.region.Doze()
		ended := r.program.ended()
		sleep := r.drain.Pass(ended)
		r.notices.read(r.drain.Note)
		if ended {
			living := r.drain.Living()
			slices.Sort(living)
			if len(living) > 0 && (r.NoWait || r.program.interrupted.Load() || r.drain.Err() != nil) {
				r.drain.Note(format.Note{Text: fmt.Sprintf("recording ended while pid %s still ran", joinPIDs(living))})
				break
			} else if len(living) == 0 {
				break
			}
			outlived = true
			if !announced && clock.Now()-r.program.endTime > int64(patience) {
				announced = true
				r.Say(fmt.Sprintf("the program has ended; still recording its child (pid %s). Press Ctrl-C to stop", joinPIDs(living)))
			}
		}
		if sleep > 0 {
			r.region.Sleep(sleep)
		}
	}
	end := format.End{Time: r.program.endTime, ExitCode: r.program.exit.Code, Signal: r.program.exit.SignalName()}
	if outlived || len(r.drain.Living()) > 0 {
		end.Time = clock.Now()
	}
	return end
}

func joinPIDs(pids []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(pids), "[]"), " ", ", ")
}
