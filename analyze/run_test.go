package analyze

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ptitrace/format"
	"ptitrace/internal/tracegen"
)

func TestFoldersAndRuns(t *testing.T) {
	folder := t.TempDir()
	add := func(name, job string, rank int, start int64) string {
		h := format.Header{Job: job, Rank: rank, Ranks: 4, WallStart: tracegen.Epoch + start}
		return tracegen.FileAt(t, filepath.Join(folder, name), h, &format.End{Time: 100}, func(*tracegen.Builder) {})
	}
	first := add("b.ptr", "job", 2, 0)
	add("a.ptr", "job", 0, 30)
	r := open(t, Filter{}, folder, first)
	if len(r.Traces) != 2 || r.Traces[0].Offset != 30 || r.Traces[1].Header.Rank != 2 || r.Duration() != 130 {
		t.Errorf("%d traces over %d ns, the first at %d", len(r.Traces), r.Duration(), r.Traces[0].Offset)
	}
	if want := "the job had 4 ranks; these are not included: 1, 3"; !slices.Equal(r.Notes(), []string{want}) {
		t.Errorf("the notes are %q", r.Notes())
	}
	if r := open(t, Filter{Ranks: [][2]int{{0, 1}}}, folder); len(r.Traces) != 1 || r.Traces[0].Offset != 30 {
		t.Error("--rank must leave one trace, at the same time")
	}

	// A job id that comes again with the same rank is another run, and so is each trace without one.
	again := add("c.ptr", "job", 0, 5000)
	add("d.ptr", "", 0, 6000)
	add("e.ptr", "", 0, 7000)
	_, err := Open([]string{folder}, Filter{})
	if several, ok := errors.AsType[*SeveralRunsError](err); !ok || len(several.Runs) != 4 {
		t.Errorf("a folder of four runs gave %v", err)
	}
	runs, err := OpenRuns([]string{folder}, Filter{})
	var sizes []int
	for _, run := range runs {
		sizes = append(sizes, len(run.Traces))
		run.Close()
	}
	if err != nil || !slices.Equal(sizes, []int{2, 1, 1, 1}) {
		t.Errorf("the runs have %v traces, %v", sizes, err)
	}
	if r := open(t, Filter{}, first, again); r.Duration() != 200 || r.End() != 5100 {
		t.Errorf("two runs of 100 ns last %d and end at %d", r.Duration(), r.End())
	}
}

func TestKernelsAreTheSameAcrossProcesses(t *testing.T) {
	path := func(recorder int) string {
		return tracegen.File(t, format.Header{Recorder: recorder}, func(b *tracegen.Builder) {
			b.Kernel("k")
			b.Programs = append(b.Programs,
				format.Program{ID: 2, Content: b.Blob(tracegen.Source)},
				format.Program{ID: 3, Content: b.Blob("other")},
				format.Program{ID: 4, Origin: format.FromLink}, format.Program{ID: 5, Origin: format.FromLink})
			b.Builds = append(b.Builds,
				format.Build{ID: 2, Program: 2}, format.Build{ID: 3, Program: 2, Options: "-DN=2"},
				format.Build{ID: 4, Program: 3},
				format.Build{ID: 5, Program: 4, Inputs: []uint32{1}},
				format.Build{ID: 6, Program: 5, Inputs: []uint32{3}})
			for _, build := range b.Builds[1:] {
				b.Kernels = append(b.Kernels,
					format.Kernel{ID: build.ID, Program: build.Program, Build: build.ID, Name: "k"})
			}
		})
	}
	r := open(t, Filter{}, path(1), path(2))
	var (
		labels []string
		which  []int
	)
	for _, k := range r.Kernels[1:] {
		if label := r.Label(k.Operation); !slices.Contains(labels, label) {
			labels = append(labels, label)
		}
		which = append(which, slices.Index(labels, r.Label(k.Operation)))
	}
	want := []int{0, 0, 1, 2, 3, 4, 0, 0, 1, 2, 3, 4}
	if !slices.Equal(which, want) || !strings.HasPrefix(labels[0], "k @") {
		t.Errorf("the kernels are %v of %q, want %v", which, labels, want)
	}
}

func TestFilesThatAreNoTraces(t *testing.T) {
	folder := t.TempDir()
	for content, want := range map[string]string{"": "empty", "{}": "not a trace", "\x92\xa8ptitrace\x09": "upgrade"} {
		path := filepath.Join(folder, "x.ptr")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Open([]string{path}, Filter{})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), path) {
			t.Errorf("%q gave %v", content, err)
		}
	}
}

func TestASmallFileCannotAskForMuchMemory(t *testing.T) {
	const chunks, each = 40, 100_000
	r := open(t, Filter{}, tracegen.File(t, format.Header{}, func(b *tracegen.Builder) {
		flood := map[string][]struct{}{"notes": make([]struct{}, each)}
		for range chunks {
			if err := b.Writer.WriteRecord(format.KindDescriptions, flood); err != nil {
				t.Fatal(err)
			}
		}
	}))
	if kept := len(r.Traces[0].Notes); kept > chunks*each/8 || r.Complete() {
		t.Errorf("%d notes of a file of %d bytes are kept", kept, r.Traces[0].Size)
	}
}

func open(t testing.TB, filter Filter, paths ...string) *Run {
	t.Helper()
	r, err := Open(paths, filter)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}
