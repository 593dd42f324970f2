package record

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// StartError says that the program could not be started.
type StartError struct {
	Program  string
	NotFound bool
	Err      error
}

func (e *StartError) Error() string { return fmt.Sprintf("cannot run %s: %v", e.Program, e.Err) }
func (e *StartError) Unwrap() error { return e.Err }

// Exit is how a program ended: with a code, or by a signal.
type Exit struct {
	Code   int
	Signal syscall.Signal
}

// SignalName is a name such as SIGSEGV, or empty.
func (e Exit) SignalName() string {
	if name := unix.SignalName(e.Signal); name != "" || e.Signal == 0 {
		return name
	}
	return fmt.Sprint("signal ", int(e.Signal))
}

// Raise ends this process by the program's signal. It returns if there was none.
func (e Exit) Raise() {
	if e.Signal == 0 {
		return
	}
	// A core file of ours would replace the program's.
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	// os/signal cannot take Go's own handler off a signal such as SIGSEGV.
	var defaultAction [4]uint64
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(e.Signal), uintptr(unsafe.Pointer(&defaultAction)), 0, 8, 0, 0)
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), e.Signal)
}

// program is the running program.
type program struct {
	pid int
	// exit and endTime are set before done is closed.
	exit    Exit
	endTime int64
	done    chan struct{}
	// interrupted is set by a signal that asks us to end after the program has.
	interrupted atomic.Bool
}

var (
	endingSignals  = []os.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP}
	relayedSignals = append([]os.Signal{unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGABRT}, endingSignals...)
)

// start runs a command with settings added to our environment, and calls wake when it ends.
func start(command, settings []string, now func() int64, wake func()) (*program, error) {
	signals := make(chan os.Signal, 16)
	// A signal that is ignored here, as under nohup, stays ignored in the program.
	signal.Notify(signals, slices.DeleteFunc(slices.Clone(relayedSignals), signal.Ignored)...)
	// If nobody reads our stderr any more, a line of ours must not end the recording or change the exit status.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	pid, err := spawn(command, environment(settings))
	if err != nil {
		signal.Stop(signals)
		return nil, err
	}
	p := &program{pid: pid, done: make(chan struct{})}
	go p.relay(signals, wake)
	go func() {
		status := awaitEnd(pid)
		p.endTime, p.exit = now(), Exit{Code: status.ExitStatus()}
		if status.Signaled() {
			p.exit = Exit{128 + int(status.Signal()), status.Signal()}
		}
		close(p.done)
		wake()
	}()
	return p, nil
}

func awaitEnd(pid int) (status syscall.WaitStatus) {
	for {
		_, err := syscall.Wait4(pid, &status, syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil || !status.Stopped():
			return status
		case status.StopSignal() == unix.SIGTSTP && ownsTerminal(pid):
			suspendWith(pid)
		}
	}
}

// suspendWith stops us if the program has suspended itself, or the shell would never take the terminal back.
func suspendWith(pid int) {
	// After Ctrl-Z we are stopped too, and by the end of this pause both have been continued.
	time.Sleep(50 * time.Millisecond)
	var continued unix.Siginfo
	if unix.Waitid(unix.P_PID, pid, &continued, unix.WCONTINUED|unix.WNOHANG|unix.WNOWAIT, nil) == nil && continued.Signo == 0 {
		_ = unix.Kill(os.Getpid(), unix.SIGTSTP)
	}
}

func environment(settings []string) []string {
	return append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.ContainsFunc(settings, func(s string) bool { return strings.HasPrefix(s, name+"=") })
	}), settings...)
}

// spawn finds and starts a program as execvp does.
func spawn(command, env []string) (pid int, err error) {
	path := locate(command[0])
	if path == "" {
		return 0, &StartError{command[0], true, errors.New("not found in PATH")}
	}
	attr := &syscall.ProcAttr{Env: env, Files: []uintptr{0, 1, 2}}
	pid, err = syscall.ForkExec(path, command, attr)
	if errors.Is(err, syscall.ENOEXEC) && isText(path) {
		pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", path}, command[1:]...), attr)
	}
	if err != nil {
		return 0, &StartError{command[0], errors.Is(err, fs.ErrNotExist), err}
	}
	return pid, nil
}

// locate returns the file that a program's name means, or "". Unlike exec.LookPath it has
// a default PATH, and settles for a file that cannot be run, so that the error says so.
func locate(name string) (path string) {
	if name == "" || strings.ContainsRune(name, '/') {
		return name
	}
	folders, set := os.LookupEnv("PATH")
	if !set {
		folders = "/bin:/usr/bin"
	}
	for folder := range strings.SplitSeq(folders, ":") {
		candidate := cmp.Or(folder, ".") + "/" + name
		if _, err := exec.LookPath(candidate); err == nil {
			return candidate
		} else if _, err := os.Stat(candidate); err == nil {
			path = cmp.Or(path, candidate)
		}
	}
	return path
}

// isText tells a script with no #! line from a binary for another machine.
func isText(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var start [80]byte
	n, _ := file.Read(start[:])
	return !slices.Contains(start[:n], 0)
}

func (p *program) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// relay passes on the signals that were meant for the program.
func (p *program) relay(signals <-chan os.Signal, wake func()) {
	// timeout(1) sends each signal twice, to us and to our group.
	const echo = 100 * time.Millisecond
	var first time.Time
	for s := range signals {
		switch number, _ := s.(syscall.Signal); {
		case p.ended():
			if !slices.Contains(endingSignals, s) {
				continue
			}
			if !p.interrupted.Swap(true) {
				first = time.Now()
			} else if time.Since(first) > echo { // a second one does not wait for the trace or a report
				Exit{Signal: number}.Raise()
			}
			wake()
		case (s == unix.SIGINT || s == unix.SIGQUIT) && ownsTerminal(p.pid):
			// The terminal has sent it to the program too.
		default:
			_ = unix.Kill(p.pid, number)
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
