package host

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The sentinel is a bare fork of ptirec, since to start Go's runtime again would double our
// start-up. It has one thread, all signals blocked and no runtime: it may make raw system calls,
// but must not allocate, grow its stack or call any other function.

// sentinelPlan is all that the sentinel needs, prepared before the fork.
type sentinelPlan struct {
	// parent is ptirec's pid, and reports the descriptor to write to.
	parent, reports uintptr
	// others are the descriptors to close.
	others []int
	// The sentinel takes this name, and blanks ownArgs, which are ptirec's name and flags on its command line. So
	// "pkill ptirec" misses it, and that signal is passed on. The program's command stays on the command line, so
	// a "pkill -f" that matches the program matches the sentinel too, and that signal is not passed on.
	name    []byte
	ownArgs [][]byte
}

func forkSentinel(reports *os.File, command []string) (pid int, err error) {
	plan := &sentinelPlan{parent: uintptr(os.Getpid()), reports: reports.Fd(), name: []byte("signal-sentinel\x00")}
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

// fork returns only in the parent. The child reports signals until it is killed, or its parent is gone.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (p *sentinelPlan) fork() (int, syscall.Errno) {
	if pid, _, errno := syscall.RawSyscall(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0); pid != 0 {
		return int(pid), errno
	}
	_, _, _ = syscall.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0)
	_, _, _ = syscall.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(&p.name[0])), 0)
	_, _, _ = syscall.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 0, 0) // hides /proc/PID/exe from pidof
	for n, arg := range p.ownArgs {
		for i := range arg {
			arg[i] = ' '
			if n == 0 && i < len(p.name)-1 {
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
	var info struct { // a siginfo_t
		_      [4]int32
		sender int32
		_      [27]int32
	}
	for {
		if parent, _, _ := syscall.RawSyscall(unix.SYS_GETPPID, 0, 0, 0); parent != p.parent {
			_, _, _ = syscall.RawSyscall(unix.SYS_EXIT_GROUP, 0, 0, 0)
		}
		sig, _, errno := syscall.RawSyscall6(unix.SYS_RT_SIGTIMEDWAIT,
			uintptr(unsafe.Pointer(&all)), uintptr(unsafe.Pointer(&info)), 0, sigsetBytes, 0, 0)
		if errno != 0 {
			continue
		}
		report := byte(sig)
		if uintptr(info.sender) == p.parent {
			if sig != catchUpRequest {
				continue // ptirec knows what it has sent
			}
			report = caughtUp
		}
		_, _, _ = syscall.RawSyscall(unix.SYS_WRITE, p.reports, uintptr(unsafe.Pointer(&report)), 1)
	}
}
