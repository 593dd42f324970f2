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
	name            string
	parent          int
	exiting, kernel bool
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
		name:    strings.ToValidUTF8(string(line[from+1:to]), "\uFFFD"),
		exiting: number(9)&exiting != 0, kernel: number(9)&kernelThread != 0,
		parent: int(number(4)), started: number(22), emptyEnvironment: number(51) != 0 && number(50) == number(51),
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

// candidates lists the processes that may have started within our age. To read the status of
// all would take longer than the rest of a short recording, so it rules out most by their numbers.
func candidates(age time.Duration) []int {
	pids, _ := numbered("/proc")
	self, ourGroup, newest := os.Getpid(), unix.Getpgrp(), 0
	// Pids are given out in order, and cannot come full circle in so short a time.
	if age < time.Second/2 {
		load, _ := os.ReadFile("/proc/loadavg")
		newest, _ = strconv.Atoi(string(bytes.TrimSpace(load[bytes.LastIndexByte(load, ' ')+1:])))
	}
	return slices.DeleteFunc(pids, func(pid int) bool {
		if newest > self {
			return pid <= self || pid > newest
		}
		group, _ := unix.Getpgid(pid) // 0 for the kernel's threads, of which there may be thousands
		return pid == self || group == 0 && ourGroup != 0
	})
}

// descendants finds the program's by the setting that they have inherited.
// To adopt orphans would be simpler, but they would see that their parent is not init.
func (r *recording) descendants() (found []int) {
	self, err := readStatus(os.Getpid())
	if err != nil {
		return nil
	}
	settled := map[int]bool{r.program.witness.pid: true}
	// A process that ends may have just forked, as a daemon does, and one in exec cannot be read yet.
	for again, deadline := true, time.Now().Add(100*time.Millisecond); again && time.Now().Before(deadline); {
		again = false
		for _, pid := range candidates(time.Since(r.clock.Start)) {
			if settled[pid] {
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
			case slices.Contains(strings.Split(string(environ), "\x00"), r.session.variable):
				found = append(found, pid)
			}
		}
	}
	return found
}
