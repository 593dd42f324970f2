package record

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A witness is a second child of ours that only reports the signals that it gets.
//
// Nothing in a signal says whether it was sent to ptirec alone, and so must be passed on, or to
// the program too: by the terminal, to the process group, or to each process of a job. But
// nobody has a reason to single out the witness, so what reaches it has reached the program.
//
// A witness that could not be started, or has died, sees nothing.
type witness struct {
	pid int
	// reports has a signal's number for each that arrives, and 0 in answer to catchUp.
	reports chan syscall.Signal
	// seen holds the reports that no signal of ours has matched yet.
	seen [lastSignal + 1]struct {
		count int
		last  time.Time
	}
}

func startWitness(command []string) (w *witness, err error) {
	w = &witness{}
	from, to, err := os.Pipe()
	if err != nil {
		return w, err
	}
	defer to.Close()
	w.pid, err = forkWitness(to, command)
	w.reports = make(chan syscall.Signal, lastSignal)
	go func() {
		defer from.Close()
		for number := make([]byte, 1); ; w.reports <- syscall.Signal(number[0]) {
			if _, err := from.Read(number); err != nil {
				close(w.reports)
				return
			}
		}
	}()
	return w, err
}

// note takes what was received from w.reports, and returns false for what is not a signal.
func (w *witness) note(s syscall.Signal, alive bool) bool {
	if !alive {
		w.reports = nil
	} else if s != 0 {
		w.forgetOld(s)
		w.seen[s].count++
		w.seen[s].last = time.Now()
	}
	return s != 0
}

// forgetOld drops reports whose twin is not going to come: it merged with another on its way to us.
func (w *witness) forgetOld(s syscall.Signal) {
	if time.Since(w.seen[s].last) > 10*gathering {
		w.seen[s].count = 0
	}
}

// catchUp notes every signal that has been sent to the witness so far, however busy the machine is.
func (w *witness) catchUp() {
	if w.reports == nil || w.pid == 0 || unix.Kill(w.pid, lastSignal) != nil {
		return
	}
	for giveUp := time.After(time.Second); ; {
		select {
		case s, alive := <-w.reports:
			if !w.note(s, alive) {
				return
			}
		case <-giveUp:
			// It was stopped with the whole group, and only we were continued.
			_ = unix.Kill(w.pid, unix.SIGCONT)
			return
		}
	}
}

// shared reports whether the witness also got a signal that we got so many times.
func (w *witness) shared(s syscall.Signal, times int) bool {
	count := w.seen[s].count
	w.seen[s].count = max(count-times, 0)
	return count > 0
}

func (w *witness) dismiss() {
	if w.pid != 0 {
		_ = unix.Kill(w.pid, unix.SIGKILL)
		_, _ = unix.Wait4(w.pid, nil, 0, nil)
	}
}
