package addrspace

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

func measureRoom() int64 {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &limit) != nil || limit.Cur >= Unlimited {
		return Unlimited
	}
	// Without /proc the pages stay 0, and the whole limit counts as room.
	var pages int64
	status, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(status), &pages)
	return max(int64(limit.Cur)-pages*int64(os.Getpagesize()), 0)
}
