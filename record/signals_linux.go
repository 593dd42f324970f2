package record

import (
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// gathering is how long a signal is held, for its sender to reach the witness too.
// timeout(1) signals us and then our group, and Slurm each process in turn.
const gathering = 25 * time.Millisecond

// The C library's SIGRTMIN, which Go leaves to it and cannot catch.
const firstRealTime syscall.Signal = 34

type signalSet [lastSignal + 1]bool

var (
	endingSignals = []syscall.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP}
	// What is missing here is about ptirec itself, as SIGCHLD, SIGPIPE and SIGXFSZ are, or is the Go runtime's.
	otherSignals = []syscall.Signal{
		unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGABRT, unix.SIGCONT, unix.SIGTSTP, unix.SIGWINCH, unix.SIGXCPU,
		unix.SIGVTALRM, unix.SIGIO, unix.SIGPWR, unix.SIGSEGV, unix.SIGBUS, unix.SIGILL, unix.SIGFPE, unix.SIGTRAP, unix.SIGSYS,
	}
)

// A relay makes ptirec's pid stand for the program's, which the caller does not know. The program
// gets the signals that were sent to ptirec alone, and ptirec stops when the program does.
type relay struct {
	signals chan os.Signal
	ignored signalSet
	ready   sync.WaitGroup

	program *program
	// held are the signals being gathered, in order.
	held []syscall.Signal
	// stoppedBy has stopped the program and not yet us. askedToStop lasts from SIGTSTP to SIGCONT.
	stoppedBy   syscall.Signal
	askedToStop bool
}

// newRelay starts to catch signals. Each takes Go a switch of threads, so that goes on in the background.
func newRelay() *relay {
	r := &relay{signals: make(chan os.Signal, lastSignal), ignored: ignoreAsInherited()}
	r.ready.Go(func() {
		// If nobody reads our stderr any more, a line of ours must not end the recording or change the exit status.
		r.catchUnlessIgnored(make(chan os.Signal, 1), unix.SIGPIPE)
		r.catchUnlessIgnored(r.signals, otherSignals...)
	})
	return r
}

// catchEndings comes just before the program's start, so that no signal falls between the two of us.
func (r *relay) catchEndings() {
	r.ready.Wait()
	r.catchUnlessIgnored(r.signals, endingSignals...)
}

func (r *relay) catchUnlessIgnored(to chan os.Signal, signals ...syscall.Signal) {
	for _, s := range signals {
		if !r.ignored[s] {
			signal.Notify(to, s)
		}
	}
}

// catchTheRest follows the program's start. It has inherited what was ignored, but may have other
// plans for it. The real-time signals are too many, and too rare, to compete with it for a core.
func (r *relay) catchTheRest() {
	for _, s := range slices.Concat(endingSignals, otherSignals) {
		signal.Notify(r.signals, s)
	}
	setAction(firstRealTime, ignore)
	time.Sleep(10 * time.Millisecond)
	for s := firstRealTime + 1; s <= lastSignal; s++ {
		signal.Notify(r.signals, s)
	}
}

// run returns when the program has ended.
func (r *relay) run() {
	var gathered <-chan time.Time
	for {
		select {
		case <-r.program.done:
			return
		case s, alive := <-r.program.witness.reports:
			r.program.witness.note(s, alive)
			continue
		case s := <-r.signals:
			r.hold(s.(syscall.Signal))
		case r.stoppedBy = <-r.program.stops:
		case <-gathered:
			gathered = nil
			r.passOn()
			r.stopWithProgram()
			continue
		}
		if gathered == nil {
			gathered = time.After(gathering)
		}
	}
}

func (r *relay) hold(s syscall.Signal) {
	r.program.witness.forgetOld(s)
	if s == unix.SIGTSTP || s == unix.SIGCONT { // each undoes the other
		r.askedToStop = s == unix.SIGTSTP
		r.held = slices.DeleteFunc(r.held, func(h syscall.Signal) bool { return h != s && (h == unix.SIGTSTP || h == unix.SIGCONT) })
	}
	r.held = append(r.held, s)
}

func (r *relay) passOn() {
	r.program.witness.catchUp()
	pid, ourGroup := r.program.pid, unix.Getpgrp()
	group, _ := unix.Getpgid(pid)
	for len(r.held) > 0 {
		s, before := r.held[0], len(r.held)
		r.held = slices.DeleteFunc(r.held, func(h syscall.Signal) bool { return h == s })
		switch shared := r.program.witness.shared(s, before-len(r.held)); {
		case r.program.ended(), shared && group == ourGroup:
		case shared && group == pid && ourGroup == os.Getpid():
			// The program has made itself a group, as timeout(1) does. Untraced, that would be the one that we lead.
			_ = unix.Kill(-pid, s)
		default:
			_ = unix.Kill(pid, s)
		}
	}
}

// stopWithProgram lets a shell see that its job has stopped. A stop that was aimed at the
// program's own pid is not followed, since the SIGCONT that ends it will not reach us either.
func (r *relay) stopWithProgram() {
	pid := r.program.pid
	if r.stoppedBy == 0 || !r.askedToStop && (r.stoppedBy != unix.SIGTSTP || !ownsTerminal(pid)) {
		return
	}
	r.stoppedBy = 0
	stopSelfIf(func() bool {
		var continued unix.Siginfo
		return unix.Waitid(unix.P_PID, pid, &continued, unix.WCONTINUED|unix.WNOHANG|unix.WNOWAIT, nil) == nil && continued.Signo == 0
	})
}

// stopSelfIf does what SIGTSTP does by default. The signal is already pending while still
// is asked, so that a SIGCONT which comes just then cancels it.
func stopSelfIf(still func() bool) {
	was := setAction(unix.SIGTSTP, byDefault)
	defer setAction(unix.SIGTSTP, was)
	withMask(&unix.Sigset_t{Val: [16]uint64{1 << (unix.SIGTSTP - 1)}}, func() {
		_ = unix.Tgkill(os.Getpid(), unix.Gettid(), unix.SIGTSTP)
		if !still() {
			setAction(unix.SIGTSTP, ignore)
		}
		_ = unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil)
	})
}

// afterEnd handles the signals that come when there is no program: they are for ptirec.
func (r *relay) afterEnd(wake func()) {
	// timeout(1) sends each signal twice, to us and to our group.
	const echo = 100 * time.Millisecond
	var first time.Time
	for received := range r.signals {
		switch s := received.(syscall.Signal); {
		case r.ignored[s]:
		case s == unix.SIGTSTP:
			stopSelfIf(func() bool { return true })
		case !slices.Contains(endingSignals, s):
		case !r.program.interrupted.Swap(true):
			first = time.Now()
			wake()
		case time.Since(first) > echo: // a second one does not wait for the trace or a report
			Exit{Signal: s}.Raise()
		}
	}
}

// Raise ends this process by the program's signal. It returns if there was none.
func (e Exit) Raise() {
	if e.Signal == 0 {
		return
	}
	// A core file of ours would replace the program's.
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	setAction(e.Signal, byDefault)
	withMask(&unix.Sigset_t{}, func() { _ = unix.Tgkill(os.Getpid(), unix.Gettid(), e.Signal) })
}

// ownsTerminal reports whether a process is in the foreground of our terminal.
func ownsTerminal(pid int) bool {
	tty, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer unix.Close(tty)
	foreground, err := unix.IoctlGetUint32(tty, unix.TIOCGPGRP)
	group, _ := unix.Getpgid(pid)
	return err == nil && int(foreground) == group
}
