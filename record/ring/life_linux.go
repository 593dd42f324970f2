package ring

import (
	"errors"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file is how each side learns that the other has ended, in whichever namespaces they are.

// Sign is how ptirec can tell that a process still runs.
type Sign uint32

// The signs of life.
const (
	// NoSign is that of a process whose pid may be another namespace's, and that could take no lock.
	NoSign Sign = iota
	signLock
	signPID
)

// Owner identifies a ring's writer.
type Owner struct {
	Process, Thread uint32
	PID, TID        int
	Sign            Sign
}

// Alive reports whether the owner's process image may still run.
func (r *Region) Alive(o Owner) bool {
	switch o.Sign {
	case signLock:
		lock := unix.Flock_t{Type: unix.F_WRLCK, Start: int64(o.Process), Len: 1}
		return unix.FcntlFlock(uintptr(r.fd), unix.F_OFD_GETLK, &lock) != nil || lock.Type != unix.F_UNLCK
	case signPID:
		return !errors.Is(unix.Kill(o.PID, 0), unix.ESRCH)
	default:
		return true
	}
}

// robustList is the kernel's struct robust_list_head.
type robustList struct {
	next    *robustList
	offset  uintptr
	pending unsafe.Pointer
}

// showLife makes a thread that lasts as long as ptirec the owner of a robust futex. The
// kernel marks that when the thread ends, however it ends.
func (r *Region) showLife() {
	shown := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		list := &robustList{pending: unsafe.Pointer(&r.control.owner)}
		list.next = list
		_, _, errno := unix.RawSyscall(unix.SYS_SET_ROBUST_LIST, uintptr(unsafe.Pointer(list)), unsafe.Sizeof(*list), 0)
		if errno == 0 {
			r.control.owner.Store(uint32(unix.Gettid()))
		}
		r.robust = list
		close(shown)
		select {}
	}()
	<-shown
}
