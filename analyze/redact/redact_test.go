package redact

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"ptitrace/analyze"
	"ptitrace/analyze/scan"
	"ptitrace/format"
	"ptitrace/internal/testrun"
	"ptitrace/internal/tracegen"
)

const secret = "SECRET"

func secretive(t *testing.T) string {
	h := format.Header{
		Command: []string{"/home/" + secret + "/app", secret}, Host: secret, Job: "prterun-" + secret, Ranks: 2,
	}
	end := &format.End{Stopped: "write /home/" + secret + "/run.ptr: no space left on device"}
	return tracegen.FileAt(t, filepath.Join(t.TempDir(), "run.ptr"), h, end, func(b *tracegen.Builder) {
		b.Processes[0].Name, b.Programs[0].Content = secret, b.Blob("// "+secret)
		b.Builds[0].Options = "-cl-mad-enable -DKEY=" + secret
		b.Builds[0].Log = b.Blob(secret + ".cl:1")
		b.Builds[0].HeaderNames = []string{secret + ".h"}
		b.Notes = []format.Note{{Text: secret + " is static"}}
		b.Launch("blur", 0, 100)
		b.Call("clSetKernelArg", format.Call{Start: 2000}, 0xc0, 1, 4, 0x7f00, 0, 5, 0xdeadbeef)
		fill := format.Call{Start: 3000, Function: b.Function("clEnqueueFillBuffer")}
		// The pattern is long data that must go, and the wait list after it long data that must stay.
		b.CallWithData(fill, []uint64{0xa0, 0xe0, 0x7f00, 12, 0, 96, 2, 0x7f10, 0, 0, 13, 0, 17, 0},
			[]byte(secret+secret+"first...second.."))
		if err := b.Writer.WriteRecord(200, secret); err != nil {
			t.Fatal(err)
		}
	})
}

func redacted(t *testing.T, path string) *analyze.Run {
	var out bytes.Buffer
	err := Write(&out, testrun.Open(t, path).Traces[0])
	if err == nil {
		err = os.WriteFile(path+".copy", out.Bytes(), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return testrun.Open(t, path+".copy")
}

// secrets counts the secret in every zstd frame of a file, without regard to its structure.
func secrets(t *testing.T, path string) (n int) {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for at := range data {
		if bytes.HasPrefix(data[at:], []byte("\x28\xb5\x2f\xfd")) {
			frame, _ := zstd.NewReader(bytes.NewReader(data[at:]), zstd.WithDecoderConcurrency(1))
			plain, _ := io.ReadAll(frame) // it fails on what follows the frame
			n += bytes.Count(plain, []byte(secret))
		}
	}
	return n
}

func TestNoSecretIsLeft(t *testing.T) {
	path := secretive(t)
	run := redacted(t, path)
	if before, after := secrets(t, path), secrets(t, run.Traces[0].Path); before != 14 || after != 0 {
		t.Errorf("%d secrets before and %d after", before, after)
	}
	var kept []string
	err := scan.Rows(run, scan.Query{Calls: scan.Arguments}, func(batch scan.Batch, from, to int) error {
		for i := from; i < to; i++ {
			args := batch.(*scan.Calls).Args(i)
			for p := range args.Function.Params {
				if data, known := args.Data(p, new([format.ShortData]byte)); known {
					kept = append(kept, string(data))
				}
			}
			if slices.Contains(args.Values, 0xdeadbeef) {
				t.Error("a kernel argument's value is left")
			}
		}
		return nil
	})
	if err != nil || !slices.Equal(kept, []string{"first...second.."}) {
		t.Errorf("the data left is %q, %v", kept, err)
	}
	op := run.Operations[run.Kernels[1].Operation]
	if op.Name != "blur" || op.Program == "" || !strings.HasPrefix(op.Options, "-cl-mad-enable redacted-") ||
		run.Rows(format.KindCommands) != 1 {
		t.Errorf("the kernel is %+v", op)
	}
	again := redacted(t, run.Traces[0].Path)
	if again.Builds[1].Options != op.Options || again.Traces[0].Header.Job != run.Traces[0].Header.Job {
		t.Error("redacting twice changes more")
	}
}

func TestACopyOfADamagedTraceIsNotWhole(t *testing.T) {
	path := tracegen.File(t, format.Header{}, func(b *tracegen.Builder) { b.Launch("blur", 0, 100) })
	if run := redacted(t, path); !run.Complete() {
		t.Fatal(run.Notes())
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	data[len(data)-200]++
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	if run := redacted(t, path); run.Complete() || run.Rows(format.KindCalls) != 1 {
		t.Errorf("%d calls, with the notes %q", run.Rows(format.KindCalls), run.Notes())
	}
}

// rows spells every row of every table, in the file's order.
func rows(t *testing.T, run *analyze.Run) []string {
	query := scan.Query{Calls: scan.All, Commands: scan.All, Objects: scan.All, Marks: scan.All}
	var all speller
	err := scan.InOrder(run, query, scan.FileOrder, func() scan.Stage { return &all })
	if err != nil || !run.Complete() {
		t.Fatal(err, run.Notes())
	}
	return all
}

type speller []string

func (*speller) Prepare(scan.Batch) error { return nil }

func (s *speller) Emit(turn scan.Turn) error {
	var columns []string
	for _, column := range turn.Batch.Columns() {
		columns = append(columns, fmt.Sprint(column.Values))
	}
	*s = append(*s, fmt.Sprint(columns))
	return nil
}

func TestTablesStayAsTheyWere(t *testing.T) {
	path := tracegen.File(t, format.Header{}, func(b *tracegen.Builder) {
		tracegen.Spec{Events: 50_000, Launches: 0.2, Kernels: 3, Threads: 2}.Fill(b)
		b.Object("clCreateBuffer", format.Object{
			Time: 5, ID: 7, Handle: 0xe0, Size: 64, Type: format.MemoryObject, Change: format.Created,
		})
		b.Mark(format.Mark{Start: 6, Duration: 40, Kind: format.Stall})
	})
	got, want := rows(t, redacted(t, path)), rows(t, testrun.Open(t, path))
	if !slices.Equal(got, want) || len(want) < 5 {
		t.Errorf("%d chunks differ from the original's %d", len(got), len(want))
	}
}

// fullDisk takes so many writes.
type fullDisk int

func (d *fullDisk) Write(b []byte) (int, error) {
	*d--
	if *d < 0 {
		return 0, io.ErrShortWrite
	}
	return len(b), nil
}

func TestAFailedWriteIsNotTakenForDamage(t *testing.T) {
	run := testrun.Open(t, secretive(t))
	for room := range fullDisk(6) {
		if err := Write(&room, run.Traces[0]); !errors.Is(err, io.ErrShortWrite) || run.Traces[0].HasDamage() {
			t.Errorf("got %v, with the notes %q", err, run.Notes())
		}
	}
}
