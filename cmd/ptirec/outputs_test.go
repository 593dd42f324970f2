//go:build linux

package main

import (
	"bufio"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"ptitrace/internal/testenv"
)

// shell runs scripts in one folder, with both commands and its bin on PATH.
type shell struct {
	*testing.T
	cmd testenv.Cmd
}

func newShell(t *testing.T) shell {
	testenv.Ptian(t)
	dir := t.TempDir()
	path := strings.Join([]string{filepath.Dir(testenv.Ptirec(t)), filepath.Join(dir, "bin"), os.Getenv("PATH")}, ":")
	captured := filepath.Join(testenv.Root(), "testdata/traces/version-1/captured.ptr")
	return shell{t, testenv.Cmd{Dir: dir}.With("PATH="+path, "CAPTURED="+captured)}
}

func (s shell) ok(script string) testenv.Result {
	s.Helper()
	return s.cmd.OK(s.T, "sh", "-ec", script)
}

// files returns the contents of every file in the folder.
func (s shell) files() map[string]string {
	contents := map[string]string{}
	_ = filepath.WalkDir(s.cmd.Dir, func(path string, _ os.DirEntry, _ error) error {
		data, _ := os.ReadFile(path)
		contents[path] = string(data)
		return nil
	})
	return contents
}

// refuses checks that a script fails, says why, runs no program that prints, and leaves every file as it was.
func (s shell) refuses(script string, code int, why string) {
	s.Helper()
	before := s.files()
	r := s.cmd.Run(s.T, "sh", "-c", script)
	if r.Code != code || r.Stdout != "" || !strings.Contains(r.Stderr, why) {
		s.Errorf("%s: want exit code %d and %q, got %+v", script, code, why, r)
	}
	if !maps.Equal(before, s.files()) {
		s.Errorf("%s changed the files", script)
	}
}

func TestOutputsReplaceNothingOfValue(t *testing.T) {
	for script, victim := range map[string]string{
		"ptirec -d -o ./app ./app":              "a program",
		"ptirec -d -o app sh -c ./app":          "a program",
		"ptirec -d -o hard-link ./app":          "a program",
		"ptirec -d -o app ./link.ptr":           "a program",
		"ptirec -o link.ptr ./app":              "a program",
		"ptirec -o bin/app.ptr app.ptr":         "a program",
		"ptirec -d -o bin/script script":        "a file that the command names",
		"ptirec -d -o bin/script sh bin/script": "a file that the command names",
		"ptirec -d -o data sh -c 'cat data'":    "a file that the command names",
		"ptirec -d -o data ./app --input=data":  "a file that the command names",
		"ptirec -d -o data cat <data":           "the file behind stdin",
		"ptirec -d -o data ./app >>data":        "the file behind stdin",
		"ptirec -d -o trace ./app":              "a trace",

		"ptirec --replay trace --source data -o new.ptr -d -o data": "a file that the command names",
	} {
		t.Run(script, func(t *testing.T) {
			s := newShell(t)
			s.ok(`cp /bin/echo app; ln app hard-link; ln -s app link.ptr; echo input >data; cp "$CAPTURED" trace
				mkdir bin; echo 'echo ran' >bin/script; chmod +x bin/script; cp app bin/app.ptr`)
			s.refuses(script, wrongUsage, "would replace "+victim)
		})
	}
}

func TestUneditedOutputsAreReplaced(t *testing.T) {
	s := newShell(t)
	s.ok("ptirec -d -o out.txt -o x.ptr echo first; ptirec -h -o out.txt -o x.ptr echo second")
	matches(t, s.ok("ptian info x.ptr; cat out.txt; ls -A").Stdout, `echo second`, `API Timing`, `!^\.pti`)
	s.refuses("ptirec -d -o new.txt -o new.ptr ./missing", notFound, "cannot run")
}

func TestEditedOutputsAreKept(t *testing.T) {
	s := newShell(t)
	if unix.Setxattr(s.cmd.Dir, "user.test", nil, 0) != nil {
		testenv.Missing(t, "a temporary folder with extended attributes", "a file system such as ext4 at TMPDIR")
	}
	s.ok("ptirec -o x.ptr true")
	for file, script := range map[string]string{
		"out.txt":               "ptirec -d -o out.txt -o y.ptr echo ran",
		"run.html":              "ptian view x.ptr -o run.html",
		"run.json":              "ptian export x.ptr --to chrome -o run.json",
		"tables/traces.parquet": "ptian export x.ptr --to parquet -o tables",
	} {
		// The fifth byte is past Parquet's magic, so the table still passes for an export.
		// The clock may not have ticked since the file was written, which touch makes up for.
		s.ok(script + "; printf '#' | dd of=" + file + " bs=1 seek=4 conv=notrunc; touch -d tomorrow " + file)
		code := 1
		if strings.HasPrefix(script, "ptirec") {
			code = recorderFailed
		}
		s.refuses(script, code, file+" has been changed since it was written")
	}

	// The name of a report is claimed at the start, and then the program writes a file of that name.
	r := s.cmd.Run(t, "sh", "-c", `ptirec -d -o results.txt sh -c 'echo mine >"results".txt'; cat results.txt`)
	matches(t, r.Stdout+r.Stderr, `^mine$`, `results.txt has been changed`)
}

func TestEditedMemoryIsKept(t *testing.T) {
	s := newShell(t)
	const dump = `ptian dump "$CAPTURED" -o out`
	// A file with several names is one that dump would link again, and not write.
	linked := strings.Fields(s.ok(dump + " >/dev/null; find out -name '*.npy' -links +1").Stdout)
	if len(linked) < 2 {
		t.Fatalf("the dump has too few links: %q", linked)
	}
	for _, file := range linked {
		s.ok("rm " + file + "; echo edited >" + file)
		s.refuses(dump, 1, file+" has been edited")
		s.ok("rm " + file + "; " + dump)
	}
}

// recording starts a recorder, and returns once its trace is being written.
func (s shell) recording(flags, trace string) (recorder *exec.Cmd, stdin io.Closer) {
	program := "until [ -s " + trace + " ]; do sleep 0.01; done; echo started; cat"
	recorder = s.cmd.Command(s.T, testenv.Ptirec(s.T), append(strings.Fields(flags), "sh", "-c", program)...)
	stdin, _ = recorder.StdinPipe()
	stdout, _ := recorder.StdoutPipe()
	if err := recorder.Start(); err != nil {
		s.Fatal(err)
	}
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		s.Fatal(err)
	}
	return recorder, stdin
}

func TestOutputsOfARunningRecorderAreKept(t *testing.T) {
	for flags, trace := range map[string]string{"-d -o out.txt -o x.ptr": "x.ptr", "-d -o out.txt": "run.ptr"} {
		s := newShell(t)
		recorder, stdin := s.recording(flags, trace)
		for script, code := range map[string]int{
			"ptirec -o " + trace + " echo ran":     recorderFailed,
			"ptirec -h -o out.txt echo ran":        recorderFailed,
			`ptian redact "$CAPTURED" -o ` + trace: 1,
		} {
			r := s.cmd.Run(t, "sh", "-c", script)
			if r.Code != code || r.Stdout != "" || !strings.Contains(r.Stderr, "another ptirec is writing") {
				t.Errorf("%s: got %+v", script, r)
			}
		}
		stdin.Close()
		if err := recorder.Wait(); err != nil {
			t.Fatal(err)
		}
		matches(t, s.ok("ptian info "+trace+"; cat out.txt").Stdout, `echo started`, `Device Timing`)
	}
}

func TestOneOfManyRecordersGetsTheName(t *testing.T) {
	// A program that has started waits until each recorder has started its own, or given up.
	const script = `mkdir settled
		program='echo $0; touch settled/$0; until [ $(ls settled | wc -l) = 8 ]; do sleep 0.01; done'
		for n in 1 2 3 4 5 6 7 8; do
			ptirec -q -o x.ptr sh -c "$program" winner$n || touch settled/$n &
		done; wait`
	s := newShell(t)
	winners := strings.Fields(s.ok(script).Stdout)
	if len(winners) != 1 {
		t.Fatalf("these programs ran: %q", winners)
	}
	matches(t, s.ok("ptian info x.ptr").Stdout, winners[0])
}
