package record

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// status is what /proc/PID/stat says of a process.
type status struct {
	name                     string
	stopped, exiting, kernel bool
	// started is in clock ticks since boot.
	started uint64
	// emptyEnvironment is false in the middle of exec, when the environment only reads as empty.
	emptyEnvironment bool
}

func readStatus(pid int) (status, error) {
	line, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return status{}, err
	}
	// The name may hold anything, parentheses too. The fields after it count from 3 in proc(5).
	from, to := bytes.IndexByte(line, '('), bytes.LastIndexByte(line, ')')
	fields := strings.Fields(string(line[to+1:]))
	if from < 0 || to < from || len(fields) <= 51-3 {
		return status{}, fmt.Errorf("the status of process %d is %q", pid, line)
	}
	number := func(field int) uint64 {
		n, _ := strconv.ParseUint(fields[field-3], 10, 64)
		return n
	}
	const exiting, kernelThread = 0x4, 0x200000
	return status{
		name: strings.ToValidUTF8(string(line[from+1:to]), "\uFFFD"), stopped: fields[0] == "T",
		exiting: number(9)&exiting != 0, kernel: number(9)&kernelThread != 0,
		started: number(22), emptyEnvironment: number(51) != 0 && number(50) == number(51),
	}, nil
}

// numbered lists the entries of a folder in /proc that are numbers.
func numbered(folder string) (numbers []int, err error) {
	dir, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		if n, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers, err
}

// processesWith finds the processes, younger than ours, that were started with this entry in
// their environment. To adopt orphans would be simpler, but would change their parent.
func processesWith(entry string) (found []int) {
	self, err := readStatus(os.Getpid())
	if err != nil {
		return nil
	}
	ourSession, _ := unix.Getsid(0)
	settled := map[int]bool{}
	// A process that ends may have just forked, as a daemon does, and one in exec cannot be read yet.
	for again, deadline := true, time.Now().Add(100*time.Millisecond); again && time.Now().Before(deadline); {
		again = false
		pids, _ := numbered("/proc")
		for _, pid := range pids {
			// A large machine has thousands of kernel threads, and this rules them out cheaply.
			if session, _ := unix.Getsid(pid); settled[pid] || session == 0 && ourSession != 0 {
				continue
			}
			settled[pid] = true
			status, err := readStatus(pid)
			if err == nil && (status.kernel || status.started < self.started || status.emptyEnvironment) {
				continue
			}
			environ, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
			switch {
			case err != nil || status.exiting:
				again = true
			case len(environ) == 0:
				again, settled[pid] = true, false
				time.Sleep(time.Millisecond)
			case slices.Contains(strings.Split(string(environ), "\x00"), entry):
				found = append(found, pid)
			}
		}
	}
	return found
}
