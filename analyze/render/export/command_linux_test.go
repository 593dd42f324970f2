package export_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ptitrace/format"
	"ptitrace/internal/testenv"
	"ptitrace/internal/tracegen"
)

func TestExitCodes(t *testing.T) {
	whole := rank(t, "7", 0)
	cutOff := tracegen.FileAt(t, filepath.Join(t.TempDir(), "run.ptr"), format.Header{}, nil, corners)
	for _, c := range []struct {
		line, says string
		code       int
	}{
		{whole + " --to arrow -o a/b", "", 0},
		{cutOff + " --to parquet -o out", "has no end", 3},
		{whole + " -o out", "say what to write", 2},
		{whole + " --to arrow -o -", "cannot go to stdout", 2},
		{whole + " --to arrow --partition -o out", "--partition goes with --to parquet", 2},
		{whole + " --to arrow -o " + whole, "not a directory", 1},
	} {
		r := testenv.Cmd{Dir: t.TempDir()}.Run(t, testenv.Ptian(t), strings.Fields("export "+c.line)...)
		if r.Code != c.code || !strings.Contains(r.Stderr, c.says) || r.Stdout != "" {
			t.Errorf("export %s: %+v", c.line, r)
		}
	}
}

func TestTablesAreTheOwnersAlone(t *testing.T) {
	dataset := exported(t, toDataset, rank(t, "7", 0))
	must(t, filepath.Walk(dataset, func(path string, info os.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is %v", path, info.Mode())
		}
		return err
	}))
}

func TestUnfinishedExportLeavesTheEarlierOne(t *testing.T) {
	long := filepath.Join(t.TempDir(), "long.ptr")
	must(t, tracegen.Spec{Events: 2_000_000, Launches: 0.5}.WriteFile(long))
	for _, to := range []string{"arrow", "parquet"} {
		dir := t.TempDir()
		testenv.OK(t, testenv.Ptian(t), "export", rank(t, "7", 0), "--to", to, "-o", dir)
		before, args := contents(t, dir), []string{"export", long, "--to", to, "--args", "-o", dir}

		// A limit on the size of files stands for a full disk.
		limited := []string{"-c", `ulimit -f 200; exec "$@"`, "sh", testenv.Ptian(t)}
		full := testenv.Run(t, "sh", append(limited, args...)...)
		if full.Code != 1 ||
			!strings.Contains(full.Stderr, "cannot write "+filepath.Join(dir, "calls."+to)+": file too large") {
			t.Errorf("%s on a full disk: %+v", to, full)
		}

		cmd := testenv.Cmd{}.Command(t, testenv.Ptian(t), args...)
		must(t, cmd.Start())
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
			if begun, _ := filepath.Glob(filepath.Join(dir, ".*")); len(begun) == len(tableNames) {
				break
			}
		}
		must(t, cmd.Process.Signal(syscall.SIGTERM))
		if cmd.Wait() == nil {
			t.Errorf("%s: the export ended before the signal", to)
		}
		if !cmp.Equal(before, contents(t, dir)) {
			t.Errorf("%s: the folder changed", to)
		}
	}
}
