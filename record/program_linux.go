package record

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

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

// program is the running program.
type program struct {
	pid     int
	witness *witness
	// exit and endTime are set before done is closed.
	exit    Exit
	endTime int64
	done    chan struct{}
	// stops has the signal each time that one stops the program.
	stops chan syscall.Signal
	// dismissed is closed once the witness is gone too.
	dismissed chan struct{}
	// interrupted is set by a signal that asks us to end after the program has.
	interrupted atomic.Bool
}

// start runs the program with settings added to our environment, and wakes the drain when it ends.
func (r *recording) start(settings []string, relay *relay) (*program, error) {
	env, inherited := environment(settings), inheritedPipes()
	witness, err := startWitness(r.Command)
	if err != nil && r.Debug != nil {
		r.Debug("a signal to the whole process group will arrive twice, as there is no witness: " + err.Error())
	}
	relay.catchEndings()
	pid, err := spawn(r.Command, env)
	if err != nil {
		witness.dismiss()
		return nil, err
	}
	p := &program{
		pid: pid, witness: witness,
		done: make(chan struct{}), stops: make(chan syscall.Signal), dismissed: make(chan struct{}),
	}
	go func() {
		p.exit = p.awaitEnd()
		p.endTime = r.clock.Now()
		close(p.done)
		r.region.Wake()
	}()
	relay.program = p
	go relay.catchTheRest()
	go func() {
		relay.run()
		witness.dismiss()
		close(p.dismissed)
		relay.afterEnd(r.region.Wake)
	}()
	inherited.releaseAllBut(append(r.LaterOutputs, r.target.path))
	if stderr := inherited[unix.Stderr]; stderr != nil && r.ReleaseStderr {
		go releaseStderrWith(p, stderr)
	}
	return p, nil
}

func (p *program) awaitEnd() Exit {
	for {
		var status syscall.WaitStatus
		switch _, err := syscall.Wait4(p.pid, &status, syscall.WUNTRACED, nil); {
		case errors.Is(err, syscall.EINTR):
		case status.Stopped():
			p.stops <- status.StopSignal()
		default:
			return exitOf(status)
		}
	}
}

func exitOf(status syscall.WaitStatus) Exit {
	if status.Signaled() {
		return Exit{128 + int(status.Signal()), status.Signal()}
	}
	return Exit{Code: status.ExitStatus()}
}

func (p *program) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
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
	pid, err = forkExec(path, command, env)
	if errors.Is(err, syscall.ENOEXEC) && isText(path) {
		pid, err = forkExec("/bin/sh", append([]string{"sh", path}, command[1:]...), env)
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
