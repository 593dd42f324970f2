//go:build !linux

package protect

import (
	"io/fs"
	"os"
)

// Lock does nothing here, since recording needs Linux.
func Lock(*os.File) error { return nil }

func isLocked(string) bool { return false }

// Stamp does nothing here.
func Stamp(string) {}

func wasEdited(string, fs.FileInfo) bool { return false }
