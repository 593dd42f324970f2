package tracegen

import (
	"path/filepath"

	"ptitrace/format"
)

// T is the part of testing.TB that File needs.
type T interface {
	Helper()
	TempDir() string
	Fatal(...any)
}

// File writes a whole trace, with the rows that fill adds, in a folder of its own.
func File(t T, h format.Header, fill func(*Builder)) string {
	t.Helper()
	return FileAt(t, filepath.Join(t.TempDir(), "run.ptr"), h, &format.End{}, fill)
}

// FileAt is File at a given path and with a given end, or none.
func FileAt(t T, path string, h format.Header, end *format.End, fill func(*Builder)) string {
	t.Helper()
	b, err := Create(path, h)
	if err == nil {
		fill(b)
		err = b.Close(end)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}
