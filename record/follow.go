package record

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"ptitrace/format"
)

const (
	// worthALine is how long a child must outlive the program to be announced.
	worthALine = 100 * time.Millisecond
	// firstCallWait is how long a child that has made no call is given to make one, as
	// after `app &` at the end of a script. Most never do, and some never end.
	firstCallWait = time.Second
	// searchEvery paces the search for such children.
	searchEvery = 10 * time.Millisecond
)

// pass drains the rings and the notices once, and returns how long the next pass can wait.
func (r *recording) pass(checkProcesses bool) time.Duration {
	sleep := r.drain.Pass(checkProcesses)
	r.readNotices()
	return sleep
}

// follow drains until the program, and any child of it that has made calls, has ended.
func (r *recording) follow() format.End {
	for r.region.Doze(); !r.program.ended(); r.region.Doze() {
		r.drain.Sleep(r.pass(false))
	}
	exit := r.program.exit
	r.readNotices()
	r.endings.reaped(os.Getpid(), r.program.pid, exit)
	return format.End{Time: r.followChildren(), ExitCode: exit.Code, Signal: exit.SignalName()}
}

// followChildren follows the program's end, and returns when the last process that mattered was seen.
func (r *recording) followChildren() (end int64) {
	end = r.program.endTime
	var calling, silent []int
	for announced := false; ; r.region.Doze() {
		wasCalling, wereSilent := len(calling) > 0, len(silent)
		sleep := r.pass(true)
		calling, silent = r.drain.Living(), nil
		leave := r.NoWait || r.program.interrupted.Load() || r.drain.Err() != nil
		if len(calling) == 0 || leave {
			silent, sleep = r.descendants(), min(sleep, searchEvery)
		}
		// A silent child may have made its calls and ended between two passes.
		if wasCalling || len(calling) > 0 || len(silent) < wereSilent {
			end = r.clock.Now()
		}
		switch now := r.clock.Now(); {
		case len(calling)+len(silent) == 0:
			return end
		case leave, len(calling) == 0 && now-end > int64(firstCallWait):
			r.drain.Note(format.Note{Text: fmt.Sprintf(
				"recording ended while %s still ran: any later calls are not in the trace", r.describe(slices.Concat(calling, silent)))})
			return end
		case len(calling) > 0 && !announced && now-r.program.endTime > int64(worthALine):
			announced = true
			r.Say("the program has ended; still recording " + r.describe(calling) + ". Press Ctrl-C to stop")
		}
		r.drain.Sleep(sleep)
	}
}

// describe names the first few of some processes.
func (r *recording) describe(pids []int) string {
	const few = 5
	pids = slices.Compact(slices.Sorted(slices.Values(pids)))
	var words []string
	for _, pid := range pids[:min(len(pids), few)] {
		word := fmt.Sprint("pid ", pid)
		if name := r.nameOf(pid); name != "" {
			word = fmt.Sprintf("%s (%s)", name, word)
		}
		words = append(words, word)
	}
	if len(pids) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(words, ", "), len(pids)-few)
	}
	return strings.Join(words, ", ")
}

// nameOf prefers what a process has said, since its pid may be that of another namespace.
func (r *recording) nameOf(pid int) string {
	for _, p := range r.endings.open {
		if p.PID == pid && r.region.Alive(p.Owner) {
			return p.name
		}
	}
	status, _ := readStatus(pid)
	return status.name
}
