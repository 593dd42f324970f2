//go:build unix

package testenv

import (
	"os"
	"os/exec"
	"syscall"
)

// lockFile waits until no other process has the file locked, and locks it until it is closed.
func lockFile(file *os.File) error { return syscall.Flock(int(file.Fd()), syscall.LOCK_EX) }

// inOwnGroup gives a command a process group of its own, and returns a function that kills the group.
func inOwnGroup(cmd *exec.Cmd) (kill func() error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
