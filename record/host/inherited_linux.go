package host

import (
	"os/signal"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Before main, Go's runtime takes over ignored signals, unblocks blocked ones, and opens
// /dev/null on closed streams. The program must inherit what ptirec did, so ptirec is linked
// with -E=ptirec_entry: a few instructions that fill in these variables and then start the runtime.
// Without that flag, or with cgo, the program inherits what the runtime has left.
var (
	entered      bool
	entryActions [lastSignal + 1]action
	entryMask    unix.Sigset_t
	entryStreams = [3]unix.PollFd{{Fd: 0}, {Fd: 1}, {Fd: 2}}
)

// The same instructions fit ptirec into ulimit -v, which cannot wait until the runtime has started.
// Under a limit too low for the runtime they print tooLittleRoom and exit with 125. Under any other they
// tell glibc, which starts Go's threads, not to reserve a 64 MB malloc arena and an 8 MB stack for each.
// The replay worker keeps the usual stacks, since a driver runs on them; it is known by having no arguments.
//
//nolint:unused // The assembly uses them.
var (
	entryLimit      unix.Rlimit
	entryThreadAttr [8]uint64 // a pthread_attr_t
	tooLittleRoom   = "ptirec: ulimit -v must be at least 1450000: Go's runtime reserves that much address space\n"
)

//nolint:unused // The assembly uses them.
const (
	leastAddressSpace = 1450000 << 10
	threadStackSize   = 256 << 10
	mallocArenaMax    = -8 // M_ARENA_MAX
)

//go:cgo_import_dynamic libc_mallopt mallopt "libc.so.6"
//go:cgo_import_dynamic libc_pthread_attr_init pthread_attr_init "libpthread.so.0"
//go:cgo_import_dynamic libc_pthread_attr_setstacksize pthread_attr_setstacksize "libpthread.so.0"
//go:cgo_import_dynamic libc_pthread_setattr_default_np pthread_setattr_default_np "libpthread.so.0"

const lastSignal = 64

// action is the kernel's struct sigaction.
type action struct {
	handler uintptr
	_       [3]uint64
}

var byDefault, ignore = action{handler: 0}, action{handler: 1}

// sigsetBytes is the size of the kernel's set of signals.
const sigsetBytes = lastSignal / 8

// setAction calls sigaction(2) directly, because os/signal cannot take Go's own handler off most signals.
func setAction(s syscall.Signal, to action) (was action) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION,
		uintptr(s), uintptr(unsafe.Pointer(&to)), uintptr(unsafe.Pointer(&was)), sigsetBytes, 0, 0)
	return was
}

// withMask calls f on a thread that blocks exactly these signals. A child that f forks inherits that mask.
// A nil mask leaves the thread's as it is.
func withMask(mask *unix.Sigset_t, f func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var was unix.Sigset_t
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, mask, &was)
	f()
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &was, nil)
}

// ignoreAsInherited ignores the signals that ptirec's caller did, as nohup does, and returns them.
func ignoreAsInherited() (ignored signalSet) {
	for s := syscall.Signal(1); s <= lastSignal; s++ {
		ignored[s] = signal.Ignored(s) || entryActions[s].handler == ignore.handler
		// To ignore SIGCHLD would be to lose the exit status of a program that ends at once.
		if ignored[s] && s != unix.SIGCHLD {
			signal.Ignore(s)
		}
	}
	return ignored
}

// forkExec starts a program with the signal mask and the streams that ptirec was started with.
func forkExec(path string, args, env []string) (pid int, err error) {
	attr := &syscall.ProcAttr{Env: env, Files: []uintptr{0, 1, 2}}
	for fd, stream := range entryStreams {
		if stream.Revents&unix.POLLNVAL != 0 {
			attr.Files[fd] = ^uintptr(0) // closed
		}
	}
	var mask *unix.Sigset_t
	if entered {
		mask = &entryMask
	}
	withMask(mask, func() { pid, err = syscall.ForkExec(path, args, attr) })
	return pid, err
}
