// Package addrspace fits a command into the limit on address space that ulimit -v sets.
//
// Go's runtime reserves about 1.2 GB of addresses as it starts. It never uses most of them, but
// they count against the limit, and it ends the process with a dump if it cannot get more later.
package addrspace

import (
	"errors"
	"math"
	"runtime"
	"runtime/debug"
	"sync"
)

// Unlimited is the Room of a process that has no limit.
const Unlimited = math.MaxInt64

// Room is how many bytes the limit left free when the command began.
var Room = sync.OnceValue(measureRoom)

const (
	// margin lets the heap grow once more, which takes 64 MiB at a time, and lets the runtime start threads.
	margin = 72 << 20
	// roomPerWorker covers the buffers of one goroutine that encodes or decodes a trace, and its garbage.
	roomPerWorker = 128 << 20
	leastHeap     = 32 << 20
)

// Fit runs fewer goroutines at once where there is little room, and has the garbage
// collector keep the heap to half of what is beyond the margin.
func Fit() {
	if Room() == Unlimited {
		return
	}
	if workers := max(Room()/roomPerWorker, 2); workers < int64(runtime.GOMAXPROCS(0)) {
		runtime.GOMAXPROCS(int(workers))
	}
	usersLimit := debug.SetMemoryLimit(-1) // A negative limit only asks for the present one.
	debug.SetMemoryLimit(min(max((Room()-margin)/2, leastHeap), usersLimit))
}

// Check returns an error once only the margin is left, which is enough to stop in good order.
func Check() error {
	if Room() != Unlimited && measureRoom() < margin {
		return errors.New("the address space that ulimit -v allows is nearly used up")
	}
	return nil
}
