package record

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"ptitrace/format"
	"ptitrace/record/host"
)

// unreached finds the programs that ran without the shim. A process sends a notice for each program that it is about
// to start, and the shim sends one when it has been loaded into a program. The two are matched by the file's name,
// since a pid means nothing outside its namespace. A start that is left unmatched is a program without the shim.
type unreached struct {
	// expected counts, by file name, the starts that are not yet matched.
	expected map[string]map[child]int
	// lastExec has, by pid, the program that a process last replaced itself with.
	lastExec map[int]child
}

func newUnreached() unreached {
	return unreached{expected: map[string]map[child]int{}, lastExec: map[int]child{}}
}

// child is a program that a process is about to start.
type child struct {
	path string
	// shutOut is set if its parent saw that it could not load the shim or find our memory.
	shutOut bool
}

// expect records a start. It takes the pid that the child will have, or 0 if that is not known.
func (u unreached) expect(c child, pid int) {
	if pid != 0 {
		u.lastExec[pid] = c
	}
	name := filepath.Base(c.path)
	if u.expected[name] == nil {
		u.expected[name] = map[child]int{}
	}
	u.expected[name][c]++
}

// cancel takes one start back.
func (u unreached) cancel(c child, pid int) {
	delete(u.lastExec, pid)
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

// loaded records that the shim is in a program. The path is the one that exec was given, and may be relative.
func (u unreached) loaded(path string, pid int) {
	var best child
	for c := range u.expected[filepath.Base(path)] {
		if !c.shutOut && (best.path == "" || strings.HasSuffix(c.path, path)) {
			best = c
		}
	}
	// An emulator, or a dynamic linker that is run by name, loads the shim under its program's name.
	if best.path == "" {
		best = u.lastExec[pid]
	}
	u.cancel(best, pid)
}

// notes names each program that ran without the shim, and says why.
func (u unreached) notes(session host.Session) []format.Note {
	var notes []format.Note
	for _, name := range slices.Sorted(maps.Keys(u.expected)) {
		for c := range u.expected[name] {
			file := session.Inspect(c.path)
			if c.shutOut && file.Obstacle == "" {
				file.Obstacle = inContainer
			}
			why := string(cmp.Or(file.Obstacle, notLoaded))
			notes = append(notes, format.Note{
				Text: name + " " + why + ", so any calls that it made are not in the trace",
				// Programs such as ldconfig and mount are started all the time, and make no calls.
				Loss: file.LinksLoader || file.Obstacle == inContainer,
			})
		}
	}
	return notes
}

// These are the obstacles that a program's file does not show.
const (
	inContainer host.Obstacle = "ran in a container that does not see the recorder's cache folder"
	notLoaded   host.Obstacle = "did not load the recorder"
)
