package drain

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// counter reads the processor's counter.
func counter() uint64

// kernelUsesCounter is the sign that the counter is steady and the same on every core.
func kernelUsesCounter() bool {
	source, _ := os.ReadFile("/sys/devices/system/clocksource/clocksource0/current_clocksource")
	return string(source) == map[string]string{"amd64": "tsc\n", "arm64": "arch_sys_counter\n"}[runtime.GOARCH]
}

func monotonic() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	return uint64(now.Nano())
}
