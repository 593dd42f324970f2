package record

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The witness is a bare fork of ptirec, since to start Go's runtime again would double our
// start-up. It has one thread, all signals blocked and no runtime: it may make raw system calls,
// but must not allocate, grow its stack or call any other function.

// witnessPlan is all that the witness needs, prepared before the fork.
type witnessPlan struct {
	parent, reports uintptr
	// others are the descriptors to close.
	others []int
	// name and ownArgs are for a pkill that is meant for ptirec alone to miss the witness. The
	// command stays in its arguments, so that a pkill -f that matches the program and us matches it too.
	name    []byte
	ownArgs [][]byte
}

func forkWitness(reports *os.File, command []string) (pid int, err error) {
	plan := &witnessPlan{parent: uintptr(os.Getpid()), reports: reports.Fd(), name: []byte("signal-witness\x00")}
	if plan.others, err = numbered("/proc/self/fd"); err != nil {
		return 0, err
	}
	// These strings lie where the kernel put them, and where ps reads them.
	for _, arg := range os.Args[:max(len(os.Args)-len(command), 1)] {
		plan.ownArgs = append(plan.ownArgs, unsafe.Slice(unsafe.StringData(arg), len(arg)))
	}
	var errno syscall.Errno
	withMask(&unix.Sigset_t{Val: [16]uint64{^uint64(0)}}, func() { pid, errno = plan.fork() })
	if errno != 0 {
		return 0, errno
	}
	return pid, nil
}

// fork returns in the parent alone.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (p *witnessPlan) fork() (int, syscall.Errno) {
	if pid, _, errno := syscall.RawSyscall(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0); pid != 0 {
		return int(pid), errno
	}
	_, _, _ = syscall.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0)
	_, _, _ = syscall.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(&p.name[0])), 0)
	_, _, _ = syscall.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 0, 0) // hides /proc/PID/exe from pidof
	for n, arg := range p.ownArgs {
		for i := range arg {
			if arg[i] = ' '; n == 0 && i < len(p.name)-1 {
				arg[i] = p.name[i]
			}
		}
	}
	for _, fd := range p.others {
		if uintptr(fd) != p.reports {
			_, _, _ = syscall.RawSyscall(unix.SYS_CLOSE, uintptr(fd), 0, 0)
		}
	}
	all := ^uint64(0)
	var info struct {
		_      [4]int32
		sender int32
		_      [27]int32
	}
	for {
		if parent, _, _ := syscall.RawSyscall(unix.SYS_GETPPID, 0, 0, 0); parent != p.parent {
			_, _, _ = syscall.RawSyscall(unix.SYS_EXIT_GROUP, 0, 0, 0)
		}
		s, _, errno := syscall.RawSyscall6(unix.SYS_RT_SIGTIMEDWAIT, uintptr(unsafe.Pointer(&all)), uintptr(unsafe.Pointer(&info)), 0, 8, 0, 0)
		report := byte(s)
		// ptirec's own are not news. The highest is taken last, so its 0 says that all others are reported.
		if own := uintptr(info.sender) == p.parent; errno != 0 || own && s != lastSignal {
			continue
		} else if own {
			report = 0
		}
		_, _, _ = syscall.RawSyscall(unix.SYS_WRITE, p.reports, uintptr(unsafe.Pointer(&report)), 1)
	}
}
