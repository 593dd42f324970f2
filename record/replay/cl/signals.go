package cl

import (
	"syscall"

	"github.com/ebitengine/purego"
)

// DieOnFaults gives the signals of a crash their default action back. Go's own
// handler would turn a crash inside the driver into a page of goroutines and
// exit code 2, which hides the signal from the parent.
func DieOnFaults() error {
	libc := &Library{purego.RTLD_DEFAULT, map[string]uintptr{}}
	const defaultAction = 0
	for _, signal := range []syscall.Signal{
		syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGILL, syscall.SIGFPE, syscall.SIGABRT, syscall.SIGTRAP,
	} {
		if _, err := libc.call("signal", signal, defaultAction); err != nil {
			return err
		}
	}
	return nil
}
