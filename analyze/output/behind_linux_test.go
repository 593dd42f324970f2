package output

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"ptitrace/internal/protect"
)

func TestALargeFileLeavesMemoryAndStaysWhole(t *testing.T) {
	path, text := filepath.Join(t.TempDir(), "out"), bytes.Repeat([]byte("0123456789abcdef"), 2*window/16)
	f, err := Create(protect.Output{Path: path})
	if err != nil {
		t.Fatal(err)
	}
	defer f.Discard()
	_, seekErr := f.Seek(cached, 0)
	_, writeErr := f.Write(text)
	var system unix.Statfs_t
	if err := errors.Join(seekErr, writeErr, unix.Statfs(f.Name(), &system)); err != nil {
		t.Fatal(err)
	}
	// Others, such as tmpfs and overlayfs, keep the pages.
	if system.Type == unix.EXT4_SUPER_MAGIC {
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
			var stat unix.Cachestat_t
			if unix.Cachestat(uint(f.Fd()), &unix.CachestatRange{Off: cached, Len: window}, &stat, 0) != nil || stat.Cache == 0 {
				break
			}
			if time.Now().After(deadline) {
				t.Fatalf("%d pages are still in memory", stat.Cache)
			}
		}
	}
	if err := f.Commit(); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	got := make([]byte, len(text)+1)
	if n, _ := file.ReadAt(got, cached); !bytes.Equal(got[:n], text) {
		t.Errorf("read %d bytes of %d, or other ones", n, len(text))
	}
}
