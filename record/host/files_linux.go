package host

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// FreeSpace is how many bytes a file can grow by. It is 0 where that is not known, as for a pipe.
func FreeSpace(file *os.File) int64 {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return 0
	}
	var disk unix.Statfs_t
	if err := unix.Fstatfs(int(file.Fd()), &disk); err != nil {
		return 0
	}
	return int64(disk.Bavail) * disk.Bsize
}

// PathOf returns a path by which this process can open a file again, even if the file has been renamed.
func PathOf(file *os.File) string { return fmt.Sprintf("/proc/self/fd/%d", file.Fd()) }
