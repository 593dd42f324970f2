package host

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
	// The name is in parentheses, and may itself hold anything. proc(5) numbers the fields after it from 3.
	const firstField = 3
	const parentField, flagsField, startField, environStartField, environEndField = 4, 9, 22, 50, 51
	from, to := bytes.IndexByte(line, '('), bytes.LastIndexByte(line, ')')
	fields := strings.Fields(string(line[to+1:]))
	if from < 0 || to < from || len(fields) <= environEndField-firstField {
		return status{}, fmt.Errorf("the status of process %d is %q", pid, line)
	}
	number := func(field int) uint64 {
		n, _ := strconv.ParseUint(fields[field-firstField], 10, 64)
		return n
	}
	const exiting, kernelThread = 0x4, 0x200000
	return status{
		name:             strings.ToValidUTF8(string(line[from+1:to]), "\uFFFD"),
		parent:           int(number(parentField)),
		exiting:          number(flagsField)&exiting != 0,
		kernel:           number(flagsField)&kernelThread != 0,
		started:          number(startField),
		emptyEnvironment: number(environEndField) != 0 && number(environStartField) == number(environEndField),
	}, nil
}

func (*session) ProcessName(pid int) string {
	status, _ := readStatus(pid)
	return status.name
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

// candidates lists the processes that may be younger than ptirec, whose age is given. To read the status of every
// process would take longer than the rest of a short recording, so it rules most of them out by their pids.
func candidates(age time.Duration) []int {
	pids, _ := numbered("/proc")
	self := os.Getpid()
	ourGroup := unix.Getpgrp()
	newest := 0
	// Pids are given out in order, and cannot come full circle in so short a time.
	if age < time.Second/2 {
		load, _ := os.ReadFile("/proc/loadavg") // its last field is the newest pid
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

// Descendants knows the program's descendants by the session's variable, which they have inherited.
// To adopt orphans as a subreaper would be simpler, but they would see that their parent is not init.
func (s *session) Descendants(start time.Time) (found []int) {
	self, err := readStatus(os.Getpid())
	if err != nil {
		return nil
	}
	decided := map[int]bool{s.relay.sentinel.pid: true}
	// The search is repeated if a process ended during it, since that may have just forked, as a daemon does.
	// It is also repeated for a process in the middle of exec, whose environment cannot be read yet.
	deadline := time.Now().Add(100 * time.Millisecond)
	for again := true; again && time.Now().Before(deadline); {
		again = false
		for _, pid := range candidates(time.Since(start)) {
			if decided[pid] {
				continue
			}
			decided[pid] = true
			status, err := readStatus(pid)
			if err == nil && (status.kernel || status.started < self.started || status.emptyEnvironment) {
				continue
			}
			environ, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
			switch {
			case err != nil || status.exiting:
				again = true
			case len(environ) == 0:
				again = true
				decided[pid] = false
				time.Sleep(time.Millisecond)
			case slices.Contains(strings.Split(string(environ), "\x00"), s.socket.variable):
				found = append(found, pid)
			}
		}
	}
	return found
}
