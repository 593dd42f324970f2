package host

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// pipes are the pipes and sockets, by descriptor, that the program inherits through us.
// The other end of one learns that the program has closed it only if we do not hold it too.
type pipes map[int]fs.FileInfo

func inheritedPipes() pipes {
	found := pipes{}
	open, _ := numbered("/proc/self/fd")
	for _, fd := range open {
		// All that we opened ourselves is closed on exec.
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 {
			continue
		}
		info, err := os.Stat(fmt.Sprint("/proc/self/fd/", fd))
		if err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0 {
			found[fd] = info
		}
	}
	return found
}

// releaseAllBut lets go of every pipe but stderr and those that these paths name.
func (p pipes) releaseAllBut(paths []string) {
	for fd, pipe := range p {
		if fd != unix.Stderr && !slices.ContainsFunc(paths, func(path string) bool { return leadsTo(path, pipe) }) {
			release(fd)
		}
	}
}

// releaseStderrWith lets go of stderr if the program closes it and goes on running. If the program ends
// first, ptirec keeps stderr, since it has its own messages to print then.
func releaseStderrWith(p *Program, pipe fs.FileInfo) {
	// Many programs close stderr on their way out, so the program must be seen without it twice in a row.
	for seen := 0; seen < 2; {
		select {
		case <-p.ended:
			return
		case <-time.After(100 * time.Millisecond):
		}
		if runsWithout(p.PID, pipe) {
			seen++
		} else {
			seen = 0
		}
	}
	release(unix.Stderr)
}

// runsWithout reports whether a process is known to be running with no descriptor for a pipe.
func runsWithout(pid int, pipe fs.FileInfo) bool {
	folder := fmt.Sprintf("/proc/%d/fd/", pid)
	isPipe := func(fd int) bool { return leadsTo(folder+strconv.Itoa(fd), pipe) }
	if isPipe(unix.Stderr) {
		return false
	}
	if open, err := numbered(folder); err != nil || slices.ContainsFunc(open, isPipe) {
		return false
	}
	status, err := readStatus(pid)
	return err == nil && !status.exiting
}

// leadsTo reports whether a path names that file.
func leadsTo(path string, file fs.FileInfo) bool {
	info, err := os.Stat(path)
	return err == nil && os.SameFile(info, file)
}

// release puts /dev/null in a descriptor's place, so that its number is not given to another file.
func release(fd int) {
	if null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0); err == nil {
		_ = unix.Dup3(null, fd, 0)
		_ = unix.Close(null)
	}
}
