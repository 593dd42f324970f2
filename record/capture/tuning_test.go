package capture_test

import (
	"strings"
	"testing"

	"ptitrace/internal/testenv"
)

const scaleWith = `kernel void scale(global const float *in, global float *out, float add) {
  size_t i = get_global_id(0);
  out[i] = 2 * in[i] + add;
  EDIT;
}
`

func TestReplayForTuning(t *testing.T) {
	s := newStage(t, testenv.PoCL, scenes(t))
	s.record("--capture . --launches 1", "repeat")
	edited := func(edit string, more ...string) []string {
		return append([]string{"--source", s.write("edited.cl", strings.Replace(scaleWith, "EDIT", edit, 1))}, more...)
	}

	const nudge = "if (i >= 500) out[i] += 0.5f"
	s.replay(edited(nudge), 1, "scale, launch 1: argument 1 (out) first differs at element 500: captured 1001, replayed 1001.5 (524 of 1024")
	s.replay(edited(nudge, "--tolerance", "1e-3"), 0, "within tolerance")
	s.replay(edited(nudge, "--tolerance", "4e-4"), 1, "(125 of 1024") // 0.5 > 4e-4 (2i+1) up to i = 624
	s.replay(edited(nudge, "--abs-tolerance", "0.5"), 0, "within tolerance")
	s.replay(edited(nudge, "--type", "out=uint4"), 1, "element 125, lane 0")

	s.replay([]string{"--build-options", "-DFACTOR=3"}, 1, "element 1: captured 3, replayed 4")
	s.replay([]string{"--add-build-options", "-cl-opt-disable"}, 0, "identical")
	s.replay(edited("if (get_local_size(0) != 16) out[i] = 0", "--local-size", "16"), 0, "identical")
	s.replay([]string{"--local-size", "4x4"}, 125, "1 dimensions")

	s.replay(edited("not C"), 125, "building the program", "undeclared identifier")
	s.replay(edited("for (;;) ((volatile global float *)out)[i] = 0", "--timeout", "1s"), 125, "did not end within 1s")
	s.replay([]string{"--device", "no such"}, 125, "no device matches", "0: ")
	s.replay([]string{"--kernel", "other"}, 125, "none of the trace's 1 captured")
	s.replay([]string{"--type", "typo=int"}, 125, `argument "typo"`)

	// The byte-order mark and the line ends of a Windows editor.
	s.replay([]string{"--source", s.write("saved.cl", "\uFEFF"+strings.NewReplacer("EDIT", "", "\n", "\r\n").Replace(scaleWith))}, 0, "identical")
}

func TestBuildOptionsReachThePartsOfALinkedProgram(t *testing.T) {
	s := newStage(t, testenv.PoCL, scenes(t))
	s.record("--capture .", "linked")
	s.replay([]string{"--build-options", "-DTHREE=4"}, 1, "element 1: captured 4, replayed 5")
}

func TestOnlyTheEnvironmentSwitchesCountingWithAWord(t *testing.T) {
	s := newStage(t, testenv.PoCL, scenes(t))
	s.expect(s.record("--capture 1", "cloned"), 0, "no kernel that was launched matches")
	for value, counts := range map[string]bool{"1": true, "Yes": true, "^sca": true, "0": false, "off": false} {
		s.Env = append(s.Env, "PTIREC_INST_COUNT="+value)
		if said := s.record("", "cloned").Stderr; strings.Contains(said, "captured") != counts || counts && !strings.Contains(said, "1 of 1") {
			t.Errorf("PTIREC_INST_COUNT=%s:\n%s", value, said)
		}
	}
}

func TestAReplayRecordsItselfForDiff(t *testing.T) {
	s := newStage(t, testenv.PoCL, scenes(t))
	s.record("--capture . --launches 1", "repeat")
	s.replay([]string{"-o", "a.ptr", "--local-size", "16", "--repeat", "3"}, 0, "identical", "ptian report a.ptr")
	s.expect(s.ptian("report", "a.ptr", "--kernel", "scale", "--format", "json"), 0, `"calls": 4, "timed": 4,`)
	s.Env = append(s.Env, "PTIREC_OUTPUT=b.ptr")
	s.replay([]string{"--local-size", "64", "--repeat", "3"}, 0, "identical")
	s.expect(s.ptian("diff", "a.ptr", "b.ptr", "--format", "json"), 0, "local size")
	s.replay([]string{"-o", "run.ptr"}, 2, "would replace")
}

func TestFlagsThatDoNotGoTogether(t *testing.T) {
	s := stage{T: t, Cmd: testenv.Cmd{Dir: t.TempDir()}}
	for args, want := range map[string]string{
		"--capture ( true":                "missing closing )",
		"--launches 2 true":               "--launches goes with --capture",
		"--capture . --launches 0 true":   "count from 1",
		"--capture . --source a.cl true":  "--source goes with --replay",
		"--replay a.ptr true":             "takes no program",
		"--replay a.ptr -d":               "give -o",
		"--replay a.ptr --tolerance nan":  "want a number",
		"--replay a.ptr --local-size 8y8": "want one to three sizes",
	} {
		s.expect(s.ptirec(strings.Fields(args)...), 2, want)
	}
	s.expect(s.ptirec("--replay", s.write("notes.ptr", "not a trace at all")), 125, "notes.ptr: not a trace")
}
