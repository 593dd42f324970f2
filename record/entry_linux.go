//go:build cgo

package record

// #include <poll.h>
// #include <signal.h>
// #include <stdint.h>
// extern uintptr_t entry_handlers[NSIG];
// extern sigset_t entry_mask;
// extern struct pollfd entry_streams[3];
import "C"

func init() {
	entered = true
	for s, handler := range C.entry_handlers {
		entryActions[s].handler = uintptr(handler)
	}
	entryMask.Val[0] = uint64(C.entry_mask.__val[0])
	for fd, stream := range C.entry_streams {
		entryStreams[fd].Revents = int16(stream.revents)
	}
}
