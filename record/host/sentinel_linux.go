package host

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A sentinel is a second child of ptirec, beside the program, that does nothing but report the signals that it gets.
//
// Nothing in a signal says whether it was sent to ptirec alone, and so must be passed on, or to
// the program too: by the terminal, to the process group, or to each process of a job. But
// nobody has a reason to single out the sentinel, so what reaches it has reached the program.
//
// A sentinel that could not be started, or has died, sees nothing.
type sentinel struct {
	pid int
	// reports receives the number of each signal that the sentinel gets, and caughtUp in answer to catchUp.
	reports chan syscall.Signal
	// seen counts, by signal, the reports that have not been matched with a signal that ptirec got.
	seen [lastSignal + 1]struct {
		count int
		last  time.Time
	}
}

// catchUp sends the sentinel catchUpRequest, and the sentinel reports that as caughtUp. The kernel hands over
// pending signals in the order of their numbers, so by then the sentinel has reported all that were sent before.
const (
	catchUpRequest = lastSignal
	caughtUp       = 0
)

// startSentinel returns a sentinel that can be used even if there is an error.
func startSentinel(command []string) (s *sentinel, err error) {
	s = &sentinel{}
	from, to, err := os.Pipe()
	if err != nil {
		return s, err
	}
	defer to.Close()
	s.pid, err = forkSentinel(to, command)
	s.reports = make(chan syscall.Signal, lastSignal)
	go func() {
		defer from.Close()
		number := make([]byte, 1)
		for {
			if _, err := from.Read(number); err != nil {
				close(s.reports)
				return
			}
			s.reports <- syscall.Signal(number[0])
		}
	}()
	return s, err
}

// note records the result of a receive from s.reports. It returns false for caughtUp, and for a closed channel.
func (s *sentinel) note(sig syscall.Signal, alive bool) bool {
	if !alive {
		s.reports = nil
	} else if sig != caughtUp {
		s.forgetOld(sig)
		s.seen[sig].count++
		s.seen[sig].last = time.Now()
	}
	return sig != caughtUp
}

// forgetOld drops the reports of a signal that have long gone unmatched. The kernel merges
// pending signals of one number, so ptirec may get fewer of them than the sentinel did.
func (s *sentinel) forgetOld(sig syscall.Signal) {
	if time.Since(s.seen[sig].last) > 10*holdTime {
		s.seen[sig].count = 0
	}
}

// catchUp notes every signal that has been sent to the sentinel so far, however busy the machine is.
func (s *sentinel) catchUp() {
	if s.reports == nil || s.pid == 0 || unix.Kill(s.pid, catchUpRequest) != nil {
		return
	}
	giveUp := time.After(time.Second)
	for {
		select {
		case sig, alive := <-s.reports:
			if !s.note(sig, alive) {
				return
			}
		case <-giveUp:
			// The sentinel was stopped with the whole group, and only we were continued.
			_ = unix.Kill(s.pid, unix.SIGCONT)
			return
		}
	}
}

// shared reports whether the sentinel also got a signal. It uses up one report for each time that ptirec got it.
func (s *sentinel) shared(sig syscall.Signal, times int) bool {
	count := s.seen[sig].count
	s.seen[sig].count = max(count-times, 0)
	return count > 0
}

func (s *sentinel) stop() {
	if s.pid != 0 {
		_ = unix.Kill(s.pid, unix.SIGKILL)
		_, _ = unix.Wait4(s.pid, nil, 0, nil)
	}
}
