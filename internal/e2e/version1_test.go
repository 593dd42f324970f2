//go:build linux

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"ptitrace/format"
	"ptitrace/internal/testenv"
)

func TestVersion1TracesStayReadable(t *testing.T) {
	dir := filepath.Join(testenv.Root(), "testdata", "traces", "version-1")
	testenv.Cmd{Dir: dir}.OK(t, "sha256sum", "--check", "SHA256SUMS")
	kinds := map[format.Kind]bool{}
	// The calls and commands that ptirec said it had recorded.
	for name, recorded := range map[string][2]int{
		"captured": {39, 8}, "conditional": {682, 682}, "every-command": {3900, 540}, "killed": {71, 10}, "level-zero": {45, 6},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := testenv.Cmd{Dir: t.TempDir()}
			copyFile(t, filepath.Join(dir, name+".ptr"), filepath.Join(cmd.Dir, "run.ptr"))
			run := openRun(t, cmd)
			rows := map[format.Kind]int{}
			for _, chunk := range run.Traces[0].Chunks() {
				kinds[chunk.Kind] = true
				rows[chunk.Kind] += chunk.Rows
			}
			expect(t, "calls and commands", [2]int{rows[format.KindCalls], rows[format.KindCommands]}, recorded)

			var frozen report
			text, err := os.ReadFile(filepath.Join(dir, name+".json"))
			must(t, err)
			must(t, json.Unmarshal(text, &frozen))
			if got := readReport(t, cmd); !got.Complete || !slices.Equal(got.API, frozen.API) || !slices.Equal(got.Device, frozen.Device) {
				t.Errorf("the report is %+v, and was %+v", got, frozen)
			}
			// Between them these decode every column, argument and blob.
			for _, args := range [][]string{
				{"log", "--decode"}, {"leaks"}, {"explain"}, {"dump", "-o", "dumped"}, {"export", "--to", "arrow", "--args", "-o", "tables"},
			} {
				cmd.OK(t, testenv.Ptian(t), append(args, "run.ptr")...)
			}
			if name == "captured" {
				expectText(t, "counts", cmd.OK(t, testenv.Ptian(t), "inst", "run.ptr").Stdout, "matmul_tiled")
			}
		})
	}
	// These are the kinds that the frozen traces were recorded with. A later kind cannot be among them.
	for _, kind := range []format.Kind{
		format.KindDescriptions, format.KindCalls, format.KindCommands, format.KindObjects, format.KindMarks,
		format.KindBlob, format.KindCheckpoint, format.KindEnd, format.KindCaptures,
	} {
		if !kinds[kind] {
			t.Errorf("no trace has a chunk of kind %d", kind)
		}
	}
}
