package record

import (
	"cmp"
	"debug/elf"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ptitrace/format"
)

// unreached finds the programs that ran without the shim. A process tells of each that it is about to
// start, and the shim tells when it has started in one. They are matched by the file's
// name, since a pid means nothing outside its namespace.
type unreached struct {
	// expected counts, by file name, the starts that the shim has not answered.
	expected map[string]map[child]int
	// becoming has, by pid, the program that last took a process's place.
	becoming map[int]child
}

func newUnreached() unreached {
	return unreached{expected: map[string]map[child]int{}, becoming: map[int]child{}}
}

type child struct {
	path string
	// shutOut is set if its parent saw that it could not load the shim or find our memory.
	shutOut bool
}

// expect takes the pid that the child will have, or 0 if that is not known.
func (u unreached) expect(c child, pid int) {
	if pid != 0 {
		u.becoming[pid] = c
	}
	name := filepath.Base(c.path)
	if u.expected[name] == nil {
		u.expected[name] = map[child]int{}
	}
	u.expected[name][c]++
}

func (u unreached) cancel(c child, pid int) {
	delete(u.becoming, pid)
	name := filepath.Base(c.path)
	if u.expected[name][c] > 1 {
		u.expected[name][c]--
		return
	}
	delete(u.expected[name], c)
	if len(u.expected[name]) == 0 {
		delete(u.expected, name)
	}
}

// arrived takes the path as exec was given it, which may be relative.
func (u unreached) arrived(path string, pid int) {
	var best child
	for c := range u.expected[filepath.Base(path)] {
		if !c.shutOut && (best.path == "" || strings.HasSuffix(c.path, path)) {
			best = c
		}
	}
	// An emulator, or a dynamic linker that is run by name, loads the shim under its program's name.
	if best.path == "" {
		best = u.becoming[pid]
	}
	u.cancel(best, pid)
}

// notes names each such program, and why.
func (u unreached) notes() []format.Note {
	var notes []format.Note
	for _, name := range slices.Sorted(maps.Keys(u.expected)) {
		for c := range u.expected[name] {
			file := inspect(c.path)
			if c.shutOut && file.obstacle == "" {
				file.obstacle = shutOut
			}
			notes = append(notes, format.Note{
				Text: name + " " + string(cmp.Or(file.obstacle, notLoaded)) + ", so any calls that it made are not in the trace",
				// Programs such as ldconfig and mount are started all the time, and make no calls.
				Loss: file.linksLoader || file.obstacle == shutOut,
			})
		}
	}
	return notes
}

// An obstacle keeps the shim out of a program.
type obstacle string

const (
	thirtyTwoBit obstacle = "is a 32-bit program"
	static       obstacle = "is statically linked"
	setuid       obstacle = "is setuid or setgid"
	shutOut      obstacle = "ran in a container that does not see the recorder's cache folder"
	notLoaded    obstacle = "did not load the recorder"
)

// executable is what a program's file shows.
type executable struct {
	obstacle    obstacle
	linksLoader bool
}

func inspect(path string) executable {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return executable{}
	}
	var found executable
	if info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
		found.obstacle = setuid
	}
	file, err := elf.Open(path)
	if err != nil {
		return found
	}
	defer file.Close()
	libraries, _ := file.ImportedLibraries()
	found.linksLoader = slices.ContainsFunc(libraries, func(name string) bool {
		return strings.HasPrefix(name, "libOpenCL") || strings.HasPrefix(name, "libze_loader")
	})
	switch {
	case file.Class == elf.ELFCLASS32:
		found.obstacle = thirtyTwoBit
	case !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }):
		found.obstacle = static
	}
	return found
}
