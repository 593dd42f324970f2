// Package ring is the memory that ptirec shares with traced processes: a
// control block with their notices, and one ring of records for each thread. The other
// side is record/shim/c, and layout.h there describes the records.
//
// Invariants:
//
//  1. A ring has one writer, the thread that claimed its slot, and one reader.
//  2. Only the writer stores head and only the reader stores tail. Both count
//     bytes and never wrap, and tail <= head <= tail + the ring's size.
//  3. The writer stores head after the record, with release order, so what the
//     reader sees is whole. A record never straddles the end of the ring.
//  4. A full ring makes the writer wait. It gives up only when recording has
//     stopped or ptirec is gone, and then writes nothing more.
//  5. The memory is ptirec's, so SIGKILL and exec lose nothing that was
//     published. A forked child does not inherit rings, and claims its own.
//  6. A slot goes from free to claimed to open by the writer, to closed when
//     the thread ends, and back to free by the reader. The reader also frees it
//     when the process has ended, which it learns from the release of a lock.
//  7. A program can scribble on all of it, so the reader checks what it reads.
package ring

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	slotFree = iota
	_        // claimed
	slotOpen
	slotClosed
)

const (
	ringBytes, leastRingBytes = 2 << 20, 16 << 10
	slotCount                 = 1 << 14

	futexWait, futexWake = 0, 1
)

type slot struct {
	head                      atomic.Uint64
	state                     atomic.Uint32
	process, thread, pid, tid uint32
	sign                      Sign
	waiting                   atomic.Uint32
	_                         [7]uint32
	tail                      atomic.Uint64
	_                         [7]uint64
}

type control struct {
	ringsOffset, ringBytes                                     uint64
	briefTicks                                                 atomic.Uint64
	slotCount, useCounter, conditional, hostOnly, deviceSample uint32
	stopped                                                    atomic.Uint32
	capture                                                    uint32
	owner, socketTried                                         atomic.Uint32
	_                                                          uint32
	nextCommand, nextObject                                    uint64 // the shim's
	nextID                                                     uint32 // the shim's
	slotsUsed, lostThreads, sleeping                           atomic.Uint32
	unknownsUsed, noticesSent, lostNotices                     atomic.Uint32
	_                                                          [5]uint32
	shim, openclLibrary                                        [pathBytes]byte
	notices                                                    [maxNotices]notice
	unknowns                                                   [maxUnknowns]unknown
}

const pathBytes = 1024

// Settings tell the shim what to record.
type Settings struct {
	UseCounter, Conditional, HostOnly bool
	DeviceSample                      int
	// Capture is the key of the socket for captures, or 0.
	Capture uint32
	// Shim is the entry in LD_PRELOAD, and OpenCLLibrary the library to forward to, if the user chose one.
	Shim, OpenCLLibrary string
}

// Region is the whole shared memory. It has no name and takes no room in /dev/shm.
type Region struct {
	File *os.File

	fd                     int
	ringsOffset, ringBytes int64
	control                *control
	slots                  []slot
	robust                 *robustList // the kernel reads it when ptirec ends
}

// New makes a region. Pages are allocated only as they are used.
func New(s Settings) (*Region, error) {
	for _, path := range []string{s.Shim, s.OpenCLLibrary} {
		if len(path) >= pathBytes {
			return nil, fmt.Errorf("the path %s is longer than %d bytes", path, pathBytes-1)
		}
	}
	fd, err := unix.MemfdCreate("ptirec", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("creating shared memory: %w", err)
	}
	r := &Region{File: os.NewFile(uintptr(fd), "shared memory"), fd: fd}
	count := r.plan()
	var memory []byte
	if err = r.File.Truncate(r.ringsOffset + count*r.ringBytes); err == nil {
		memory, err = r.mmap(0, r.ringsOffset)
	}
	if err != nil {
		return nil, fmt.Errorf("creating shared memory: %w", errors.Join(err, r.File.Close()))
	}
	r.control = (*control)(unsafe.Pointer(&memory[0]))
	r.slots = unsafe.Slice((*slot)(unsafe.Pointer(&memory[unsafe.Sizeof(control{})])), count)
	flag := map[bool]uint32{true: 1}
	c := r.control
	c.ringsOffset, c.ringBytes = uint64(r.ringsOffset), uint64(r.ringBytes)
	c.slotCount = uint32(count)
	c.useCounter = flag[s.UseCounter]
	c.conditional = flag[s.Conditional]
	c.hostOnly = flag[s.HostOnly]
	c.deviceSample = uint32(s.DeviceSample)
	c.capture = s.Capture
	copy(c.shim[:], s.Shim)
	copy(c.openclLibrary[:], s.OpenCLLibrary)
	r.showLife()
	return r, nil
}

// plan picks the sizes. ulimit -f bounds this file too: then rings shrink, and are fewer.
func (r *Region) plan() (count int64) {
	limit := unix.Rlimit{Cur: unix.RLIM_INFINITY}
	_ = unix.Getrlimit(unix.RLIMIT_FSIZE, &limit)
	page := int64(os.Getpagesize())
	for count, r.ringBytes = slotCount, ringBytes; ; {
		r.ringsOffset = (int64(unsafe.Sizeof(control{})) + count*int64(unsafe.Sizeof(slot{})) + page - 1) / page * page
		switch {
		case uint64(r.ringsOffset+count*r.ringBytes) <= limit.Cur || count == 1:
			return count
		case count <= 1024 && r.ringBytes > max(leastRingBytes, page):
			r.ringBytes /= 2
		default:
			count /= 2
		}
	}
}

func (r *Region) mmap(offset, size int64) ([]byte, error) {
	return unix.Mmap(r.fd, offset, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

// RingWords is the capacity of each ring.
func (r *Region) RingWords() int { return int(r.ringBytes / 8) }

// Slots is how many slots have ever been used.
func (r *Region) Slots() int { return min(int(r.control.slotsUsed.Load()), len(r.slots)) }

// LostThreads counts the threads that found no ring.
func (r *Region) LostThreads() int { return int(r.control.lostThreads.Load()) }

// SetBrief tells the shim how many ticks of bookkeeping are worth a mark.
func (r *Region) SetBrief(ticks uint64) { r.control.briefTicks.Store(ticks) }

// Stop makes the shim pass calls straight through.
func (r *Region) Stop() { r.control.stopped.Store(1) }

// SocketTried tells the shim that the socket in the folder is there, if it can be.
func (r *Region) SocketTried() { r.control.socketTried.Store(1) }

// Doze must precede the last look for work before Sleep, so that no Wake is missed.
func (r *Region) Doze() { r.control.sleeping.Store(1) }

// Sleep returns after d, or earlier if a ring is filling or Wake has been called since Doze.
func (r *Region) Sleep(d time.Duration) {
	timeout := unix.NsecToTimespec(int64(d))
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&r.control.sleeping)), futexWait, 1, uintptr(unsafe.Pointer(&timeout)), 0, 0)
}

// SleepInStorm is Sleep without telling Go's scheduler, so other goroutines may have to wait for it.
// Each Sleep rouses the scheduler's monitor thread, which then interrupts a core every 20 microseconds.
func (r *Region) SleepInStorm(d time.Duration) {
	timeout := unix.NsecToTimespec(int64(d))
	_, _, _ = unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&r.control.sleeping)), futexWait, 1, uintptr(unsafe.Pointer(&timeout)), 0, 0)
}

// Nap is for waits shorter than the millisecond that time.Sleep may take. It does not tell the scheduler either.
func Nap(d time.Duration) {
	timeout := unix.NsecToTimespec(int64(d))
	_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&timeout)), 0, 0)
}

// Wake ends a Sleep.
func (r *Region) Wake() { wake(&r.control.sleeping) }

func wake(word *atomic.Uint32) {
	if word.Load() != 0 && word.Swap(0) != 0 {
		_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, 1)
	}
}

// Ring is the reading side of one thread's ring.
type Ring struct {
	Owner

	region *Region
	slot   *slot
	offset int64
	memory []byte
	words  []uint64
	tail   uint64
}

// Open returns the ring in slot i, or nil if no thread has opened one there.
func (r *Region) Open(i int) (*Ring, error) {
	s := &r.slots[i]
	if state := s.state.Load(); state != slotOpen && state != slotClosed {
		return nil, nil
	}
	offset := r.ringsOffset + int64(i)*r.ringBytes
	memory, err := r.mmap(offset, r.ringBytes)
	if err != nil {
		return nil, fmt.Errorf("mapping a thread's ring: %w", err)
	}
	return &Ring{
		Owner:  Owner{s.process, s.thread, int(s.pid), int(s.tid), s.sign},
		region: r, slot: s, offset: offset, memory: memory,
		words: unsafe.Slice((*uint64)(unsafe.Pointer(&memory[0])), len(memory)/8),
	}, nil
}

// Closed reports whether the thread has ended. Ask before Unread, or its last records may be missed.
func (r *Ring) Closed() bool { return r.slot.state.Load() == slotClosed }

// Unread counts the words that are published and not yet consumed.
func (r *Ring) Unread() int { return int(min((r.slot.head.Load()-r.tail)/8, uint64(len(r.words)))) }

// Peek returns the next n words, or fewer where the ring wraps.
func (r *Ring) Peek(n int) []uint64 {
	rest := r.words[r.tail/8%uint64(len(r.words)):]
	return rest[:min(n, len(rest))]
}

// Consume gives n words back to the writer.
func (r *Ring) Consume(n int) {
	r.tail += uint64(n) * 8
	r.slot.tail.Store(r.tail)
	wake(&r.slot.waiting)
}

// Free returns the ring's memory to the system and its slot to the next thread.
func (r *Ring) Free() {
	_ = unix.Munmap(r.memory)
	_ = unix.Fallocate(r.region.fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, r.offset, int64(len(r.memory)))
	r.slot.head.Store(0)
	r.slot.tail.Store(0)
	r.slot.state.Store(slotFree)
}

// Bytes views words as the bytes that the shim wrote.
func Bytes(words []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 8*len(words))
}
