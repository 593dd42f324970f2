package record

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
		if info, err := os.Stat(fmt.Sprint("/proc/self/fd/", fd)); err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0 {
			found[fd] = info
		}
	}
	return found
}

// releaseAllBut keeps stderr, and the pipes that these paths name.
func (p pipes) releaseAllBut(paths []string) {
	for fd, pipe := range p {
		if fd != unix.Stderr && !slices.ContainsFunc(paths, func(path string) bool { return names(path, pipe) }) {
			release(fd)
		}
	}
}

// releaseStderrWith lets go of stderr once the program has, and runs on. To let go at the
// program's end would be to lose what we have to say then.
func releaseStderrWith(p *program, pipe fs.FileInfo) {
	// Many programs close stderr on their way out, so one look is not enough.
	for before, now := false, false; !before || !now; before, now = now, runsWithout(p.pid, pipe) {
		select {
		case <-p.done:
			return
		case <-time.After(100 * time.Millisecond):
		}
	}
	release(unix.Stderr)
}

// runsWithout reports whether a process is known to be running with no descriptor for a pipe.
func runsWithout(pid int, pipe fs.FileInfo) bool {
	folder := fmt.Sprintf("/proc/%d/fd/", pid)
	isPipe := func(fd int) bool { return names(folder+strconv.Itoa(fd), pipe) }
	if isPipe(unix.Stderr) {
		return false
	}
	if open, err := numbered(folder); err != nil || slices.ContainsFunc(open, isPipe) {
		return false
	}
	status, err := readStatus(pid)
	return err == nil && !status.exiting
}

func names(path string, file fs.FileInfo) bool {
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
