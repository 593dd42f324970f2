package capture_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ptitrace/internal/testenv"
	"ptitrace/record/replay"
)

// stage runs ptirec and ptian on a test program, in one folder and on one runtime.
type stage struct {
	*testing.T
	testenv.Cmd
	// program is the command that a scene's name is appended to.
	program []string
}

func scenes(t *testing.T) []string {
	return []string{testenv.CC(t, "testdata/scenes.c", "-lOpenCL")}
}

func newStage(t *testing.T, runtime testenv.Runtime, program []string) stage {
	return stage{t, runtime.Cmd(t), program}
}

// on returns the stage with another runtime.
func (s stage) on(runtime testenv.Runtime) stage {
	s.Env = runtime.Env(s.T)
	return s
}

func (s stage) ptirec(args ...string) testenv.Result {
	s.Helper()
	return s.Cmd.Run(s.T, testenv.Ptirec(s.T), args...)
}

func (s stage) ptian(args ...string) testenv.Result {
	s.Helper()
	return s.OK(s.T, testenv.Ptian(s.T), args...)
}

// record plays a scene plainly and then under ptirec with flags, and demands the same end and the same output.
func (s stage) record(flags string, scene ...string) testenv.Result {
	s.Helper()
	command := slices.Concat(s.program, scene)
	plain := s.Cmd.Run(s.T, command[0], command[1:]...)
	traced := s.ptirec(append(strings.Fields(flags), command...)...)
	if traced.Stdout != plain.Stdout || traced.Code != plain.Code || traced.Signal != plain.Signal || plain.Code > 0 {
		s.Fatalf("plain: %+v\nunder ptirec: %+v", plain, traced)
	}
	return traced
}

// replay replays run.ptr, and demands an exit code and some phrases in the output.
func (s stage) replay(args []string, code int, phrases ...string) {
	s.Helper()
	s.expect(s.ptirec(append([]string{"--replay", "run.ptr", "--repeat", "1"}, args...)...), code, phrases...)
}

func (s stage) replaysIdentically() {
	s.Helper()
	s.replay(nil, 0, "identical")
}

func (s stage) expect(r testenv.Result, code int, phrases ...string) {
	s.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(r.Stdout+r.Stderr, phrase) {
			s.Errorf("the output lacks %q:\n%s%s", phrase, r.Stdout, r.Stderr)
		}
	}
	if r.Code != code {
		s.Errorf("exit code %d, want %d:\n%s%s", r.Code, code, r.Stdout, r.Stderr)
	}
}

func (s stage) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s stage) write(name, text string) string {
	s.Helper()
	s.must(os.WriteFile(filepath.Join(s.Dir, name), []byte(text), 0o600))
	return name
}

func (s stage) trace() *replay.Trace {
	s.Helper()
	t, err := replay.OpenTrace(filepath.Join(s.Dir, "run.ptr"))
	s.must(err)
	s.Cleanup(func() { t.Close() })
	return t
}

// holds checks every number of an argument, before and after the n-th capture in the trace.
func holds[T float32 | int32](s stage, n, arg int, before, after func(i T) T) {
	s.Helper()
	t := s.trace()
	c := t.Launches[n]
	a := c.Args[arg]
	first, last, err := t.Memory.Read(&c)
	regions := [][][]byte{first, last}
	s.must(err)
	for phase, want := range []func(T) T{before, after} {
		got := make([]T, a.Size/4)
		_, err := binary.Decode(regions[phase][a.Region][a.Offset:], binary.LittleEndian, got)
		s.must(err)
		for i, v := range got {
			if v != want(T(i)) {
				s.Fatalf("%s, argument %d, phase %d: element %d is %v, want %v", c.Label(), arg, phase, i, v, want(T(i)))
			}
		}
	}
}

func ramp(i float32) float32 { return i }

func absolute(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	if err != nil {
		t.Fatal(err)
	}
	return path
}
