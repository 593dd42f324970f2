package record

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// target is where the trace goes.
type target struct {
	path string
	// keepEarlier moves an earlier trace aside instead of replacing it.
	keepEarlier bool
	// special is set for a pipe or a device, which is written in place.
	special bool
}

// newTarget checks that the trace can be written, and leaves any earlier one as it is.
func newTarget(name string, job Job) (target, error) {
	t := target{path: job.Name(cmp.Or(name, "run.ptr")), keepEarlier: name == ""}
	if info, err := os.Stat(t.path); err == nil && !t.keepEarlier {
		if info.IsDir() {
			return t, fmt.Errorf("cannot write the trace %s: it is a folder", t.path)
		}
		if t.special = !info.Mode().IsRegular(); t.special {
			return t, nil
		}
	}
	probe, err := os.CreateTemp(filepath.Dir(t.path), ".ptirec-*")
	if err != nil {
		return t, fmt.Errorf("cannot write the trace %s: %w", t.path, errors.Unwrap(err))
	}
	return t, errors.Join(probe.Close(), os.Remove(probe.Name()))
}

func createNew(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

// create always makes a new file, so two recorders never share one and an old file's permissions do not carry over.
func (t target) create() (*os.File, error) {
	path := t.path
	if t.special {
		return os.OpenFile(path, os.O_WRONLY, 0)
	}
	if linked, err := filepath.EvalSymlinks(path); err == nil && !t.keepEarlier {
		path = linked
	}
	for {
		file, err := createNew(path)
		if !errors.Is(err, fs.ErrExist) {
			return file, err
		}
		if t.keepEarlier {
			err = moveAside(path)
		} else {
			err = os.Remove(path)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
}

// moveAside renames run.ptr to the first free run.N.ptr. Creating that name first reserves it.
func moveAside(path string) error {
	for n := 1; ; n++ {
		aside := fmt.Sprintf("%s.%d.ptr", strings.TrimSuffix(path, ".ptr"), n)
		reserved, err := createNew(aside)
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return err
		}
		if err := errors.Join(reserved.Close(), os.Rename(path, aside)); err != nil {
			return errors.Join(err, os.Remove(aside))
		}
		return nil
	}
}

// nameOf is where the trace is now: a later recorder may have moved it aside.
func (t target) nameOf(file *os.File) string {
	if !t.keepEarlier {
		return t.path
	}
	ours, err := file.Stat()
	others, _ := filepath.Glob(strings.TrimSuffix(t.path, ".ptr") + ".*.ptr")
	for _, path := range append([]string{t.path}, others...) {
		if info, statErr := os.Stat(path); err == nil && statErr == nil && os.SameFile(ours, info) {
			return path
		}
	}
	return t.path
}

// freeSpace is 0 where it is not known, as for a pipe.
func freeSpace(file *os.File) int64 {
	var st unix.Statfs_t
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || unix.Fstatfs(int(file.Fd()), &st) != nil {
		return 0
	}
	return int64(st.Bavail) * st.Bsize
}
