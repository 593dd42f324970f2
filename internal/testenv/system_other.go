//go:build !unix

package testenv

import (
	"errors"
	"os"
	"os/exec"
)

// lockFile fails, so the tests that build our commands cannot run here yet.
func lockFile(*os.File) error { return errors.ErrUnsupported }

// inOwnGroup returns a function that kills only the command's own process, since there are no process groups.
func inOwnGroup(cmd *exec.Cmd) (kill func() error) {
	return func() error { return cmd.Process.Kill() }
}
