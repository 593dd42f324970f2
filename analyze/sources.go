package analyze

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ptitrace/format"
	"ptitrace/internal/parallel"
)

// source is one file that was asked for: its trace, or why it has none.
type source struct {
	path string
	// folder is set if the file was found there and not named.
	folder string
	trace  *Trace
	err    error
}

// openAll opens every trace that the paths name, but for copies. It fails if none is readable.
func openAll(paths []string) ([]source, error) {
	sources, err := list(paths)
	if err != nil {
		return nil, err
	}
	decoders := make([]format.Decoder, parallel.Workers(len(sources)))
	_ = parallel.Each(len(decoders), len(sources), func(worker, i int) error {
		s := &sources[i]
		s.trace, s.err = openTrace(s.path, &decoders[worker])
		if s.err != nil {
			s.err = fileError(s.path, s.err)
		}
		return nil
	})
	if !slices.ContainsFunc(sources, func(s source) bool { return s.err == nil }) {
		if len(sources) > 1 {
			return nil, fmt.Errorf("%w; no other trace is readable either", sources[0].err)
		}
		return nil, sources[0].err
	}
	return withoutCopies(sources), nil
}

// fileError names the file once, without the system call that failed.
func fileError(path string, err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == path {
		err = failed.Err
	}
	if path == "-" {
		path = stdinName
	}
	return fmt.Errorf("%s: %w", path, err)
}

// list expands folders. A path that is given twice is opened once.
func list(paths []string) ([]source, error) {
	var sources []source
	seen := map[string]bool{}
	add := func(s source) {
		if key := filepath.Clean(s.path); !seen[key] {
			seen[key] = true
			sources = append(sources, s)
		}
	}
	for _, path := range paths {
		if info, err := os.Stat(path); path == "-" || err == nil && !info.IsDir() {
			add(source{path: path})
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, fileError(path, err)
		}
		entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
			// macOS leaves "._name" beside each file that it copies to another file system.
			return e.IsDir() || filepath.Ext(e.Name()) != ".ptr" || strings.HasPrefix(e.Name(), "._")
		})
		if len(entries) == 0 {
			return nil, fmt.Errorf("%s: the folder holds no .ptr file", path)
		}
		for _, e := range entries {
			add(source{path: filepath.Join(path, e.Name()), folder: path})
		}
	}
	if len(sources) == 0 {
		return nil, errors.New("no trace was named")
	}
	return sources, nil
}

func closeAll(sources []source) {
	for _, s := range sources {
		if s.trace != nil {
			s.trace.file.Close()
		}
	}
}

// groupRuns puts the ranks of one job together. A rank that comes again under
// the same job id begins another run: launchers reuse their ids.
func groupRuns(sources []source) [][]source {
	sources = slices.DeleteFunc(slices.Clone(sources), func(s source) bool { return s.err != nil })
	slices.SortStableFunc(sources, func(a, b source) int { return byStart(a.trace, b.trace) })
	type job struct {
		group int
		ranks map[int]bool
	}
	var groups [][]source
	jobs := map[string]job{}
	for _, s := range sources {
		h := s.trace.Header
		j, known := jobs[h.Job]
		if !known || h.Job == "" || j.ranks[h.Rank] {
			j = job{len(groups), map[int]bool{}}
			jobs[h.Job] = j
			groups = append(groups, nil)
		}
		j.ranks[h.Rank] = true
		groups[j.group] = append(groups[j.group], s)
	}
	return groups
}

// SeveralRunsError is returned for a folder that holds more than one run.
type SeveralRunsError struct {
	Folder string
	// Runs describes each in a line.
	Runs []string
}

func (e *SeveralRunsError) Error() string {
	return fmt.Sprintf("%s holds %d separate runs; name the traces that you mean", e.Folder, len(e.Runs))
}

func oneRunPerFolder(sources []source) error {
	for len(sources) > 0 {
		folder := sources[0].folder
		n := 1
		for n < len(sources) && sources[n].folder == folder {
			n++
		}
		if groups := groupRuns(sources[:n]); folder != "" && len(groups) > 1 {
			several := &SeveralRunsError{Folder: folder}
			for _, group := range groups {
				several.Runs = append(several.Runs, describeRun(group))
			}
			return several
		}
		sources = sources[n:]
	}
	return nil
}

func describeRun(group []source) string {
	t := group[0].trace
	line := fmt.Sprintf("%s  %s  %s", time.Unix(0, t.Header.WallStart).Format(time.DateTime), t.Program(), t.Path)
	if len(group) > 1 {
		line += fmt.Sprintf(" and %d more of job %s", len(group)-1, t.Header.Job)
	}
	return line
}
