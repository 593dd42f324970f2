package host

import (
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// holdTime is how long the relay holds a signal, so that its sender has time to reach the sentinel too.
// timeout(1) signals us and then our group, and Slurm signals each process in turn.
const holdTime = 25 * time.Millisecond

// firstRealTime is the C library's SIGRTMIN. Go leaves that signal to the C library, and cannot catch it.
const firstRealTime syscall.Signal = 34

type signalSet [lastSignal + 1]bool

var (
	// endingSignals ask a process to end.
	endingSignals = []syscall.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP}
	// otherSignals are passed on too. A signal that is in neither list is about ptirec itself,
	// as SIGCHLD, SIGPIPE and SIGXFSZ are, or is used by Go's runtime.
	otherSignals = []syscall.Signal{
		unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGABRT, unix.SIGCONT, unix.SIGTSTP, unix.SIGWINCH,
		unix.SIGXCPU, unix.SIGVTALRM, unix.SIGIO, unix.SIGPWR,
		unix.SIGSEGV, unix.SIGBUS, unix.SIGILL, unix.SIGFPE, unix.SIGTRAP, unix.SIGSYS,
	}
)

// A relay makes ptirec's pid stand for the program's, which the caller does not know. The program
// gets the signals that were sent to ptirec alone, and ptirec stops when the program does.
type relay struct {
	signals chan os.Signal
	// ignored has the signals that ptirec's caller ignored.
	ignored signalSet
	// ready waits for newRelay's work in the background.
	ready sync.WaitGroup

	program  *Program
	sentinel *sentinel
	// stops receives the signal each time that one stops the program.
	stops chan syscall.Signal
	// held has the signals that have arrived and are not yet passed on, in order.
	held []syscall.Signal
	// stoppedBy is the signal that has stopped the program, while ptirec has not yet stopped with it.
	stoppedBy syscall.Signal
	// askedToStop is set from ptirec's own SIGTSTP until its SIGCONT.
	askedToStop bool
}

// newRelay starts to catch signals. Go switches threads to install each handler, so that is done in the background.
func newRelay() *relay {
	r := &relay{
		signals: make(chan os.Signal, lastSignal),
		stops:   make(chan syscall.Signal),
		ignored: ignoreAsInherited(),
	}
	r.ready.Go(func() {
		// A line on a stderr that nobody reads any more must not end the recording, or change the exit status.
		r.catchUnlessIgnored(make(chan os.Signal, 1), unix.SIGPIPE)
		r.catchUnlessIgnored(r.signals, otherSignals...)
	})
	return r
}

// catchEndings is called just before the program starts. Until then such a signal ends ptirec, and from then on
// it is passed on.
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

// catchTheRest is called once the program has started. It catches the signals that were ignored until the program
// had inherited that, since the program may install handlers for them. The real-time signals come after a pause:
// they are rare, and to install so many handlers at once would compete with the program's start for a core.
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

// run passes signals on until the program has ended.
func (r *relay) run() {
	var holdOver <-chan time.Time
	for {
		select {
		case <-r.program.ended:
			return
		case s, alive := <-r.sentinel.reports:
			r.sentinel.note(s, alive)
			continue
		case s := <-r.signals:
			r.hold(s.(syscall.Signal))
		case r.stoppedBy = <-r.stops:
		case <-holdOver:
			holdOver = nil
			r.passOn()
			r.stopWithProgram()
			continue
		}
		if holdOver == nil {
			holdOver = time.After(holdTime)
		}
	}
}

func (r *relay) hold(s syscall.Signal) {
	r.sentinel.forgetOld(s)
	// SIGTSTP and SIGCONT undo each other.
	switch s {
	case unix.SIGTSTP:
		r.askedToStop = true
		r.unhold(unix.SIGCONT)
	case unix.SIGCONT:
		r.askedToStop = false
		r.unhold(unix.SIGTSTP)
	}
	r.held = append(r.held, s)
}

// unhold takes every copy of a signal out of those that are held, and returns how many there were.
func (r *relay) unhold(s syscall.Signal) int {
	before := len(r.held)
	r.held = slices.DeleteFunc(r.held, func(h syscall.Signal) bool { return h == s })
	return before - len(r.held)
}

// passOn sends the program those of the held signals that it has not received by itself.
func (r *relay) passOn() {
	r.sentinel.catchUp()
	pid := r.program.PID
	ourGroup := unix.Getpgrp()
	group, _ := unix.Getpgid(pid)
	for len(r.held) > 0 {
		s := r.held[0]
		copies := r.unhold(s)
		shared := r.sentinel.shared(s, copies)
		switch {
		case r.program.Ended():
		case shared && group == ourGroup:
			// The signal was sent to a group that the program is in.
		case shared && group == pid && ourGroup == os.Getpid():
			// The program has made itself a group, as timeout(1) does. Without ptirec, that
			// would be the very group that ptirec now leads, and so would have got the signal.
			_ = unix.Kill(-pid, s)
		default:
			_ = unix.Kill(pid, s)
		}
	}
}

// stopWithProgram lets a shell see that its job has stopped. A stop that was aimed at the
// program's own pid is not followed, since the SIGCONT that ends it will not reach us either.
func (r *relay) stopWithProgram() {
	pid := r.program.PID
	if r.stoppedBy == 0 {
		return
	}
	jobStopped := r.askedToStop || r.stoppedBy == unix.SIGTSTP && ownsTerminal(pid)
	if !jobStopped {
		return
	}
	r.stoppedBy = 0
	stopSelfIf(func() bool {
		var continued unix.Siginfo
		err := unix.Waitid(unix.P_PID, pid, &continued, unix.WCONTINUED|unix.WNOHANG|unix.WNOWAIT, nil)
		return err == nil && continued.Signo == 0
	})
}

// stopSelfIf stops ptirec as SIGTSTP does by default, if stillWanted returns true. The signal is
// already pending during that call, so that a SIGCONT which comes just then cancels it.
func stopSelfIf(stillWanted func() bool) {
	was := setAction(unix.SIGTSTP, byDefault)
	defer setAction(unix.SIGTSTP, was)
	withMask(&unix.Sigset_t{Val: [16]uint64{1 << (unix.SIGTSTP - 1)}}, func() {
		_ = unix.Tgkill(os.Getpid(), unix.Gettid(), unix.SIGTSTP)
		if !stillWanted() {
			setAction(unix.SIGTSTP, ignore)
		}
		_ = unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil)
	})
}

// afterEnd handles the signals that come after the program has ended, which are meant for ptirec. The first that asks
// it to end lets it finish the trace. A second one ends it at once.
func (r *relay) afterEnd(wake func()) {
	// timeout(1) sends each signal twice, to us and to our group. Two within this time count as one.
	const echo = 100 * time.Millisecond
	var first time.Time
	for received := range r.signals {
		s := received.(syscall.Signal)
		switch {
		case r.ignored[s]:
		case s == unix.SIGTSTP:
			stopSelfIf(func() bool { return true })
		case !slices.Contains(endingSignals, s):
		case !r.program.interrupted.Swap(true):
			first = time.Now()
			wake()
		case time.Since(first) > echo:
			Exit{Signal: s}.Raise()
		}
	}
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
