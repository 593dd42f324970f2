package capture_test

import (
	"regexp"
	"strings"
	"testing"

	"ptitrace/internal/testenv"
)

func TestEachBuildReplaysWithItsOwnSpecialisationConstant(t *testing.T) {
	// Intel's CPU runtime would skip the second build, since its options are the same.
	s := newStage(t, testenv.PoCL7, scenes(t))
	assembler := testenv.Tool(t, "spirv-as", "spirv-tools")
	s.OK(t, assembler, "--target-env", "spv1.0", absolute(t, "testdata/scale.spvasm"), "-o", "scale.spv")
	counted := s.record("--inst-count", "respecialised", "scale.spv")
	holds(s, 0, 1, ramp, func(i float32) float32 { return 5*i + 1 })
	holds(s, 1, 1, ramp, func(i float32) float32 { return 6*i + 1 })
	if len(s.trace().Counts) != 2 || strings.Contains(counted.Stderr, "differ") {
		t.Errorf("each build should be counted by itself, and give the program's outputs:\n%s", counted.Stderr)
	}
	s.replaysIdentically()
}

func TestKernelsAreNamedAsInReports(t *testing.T) {
	s := newStage(t, testenv.PoCL, scenes(t))
	s.record("--capture fill", "mangled")
	labels := regexp.MustCompile(`ns::fill @[0-9a-f]{6}`).FindAllString(s.ptian("report", "run.ptr").Stdout, 2)
	if len(labels) != 2 || labels[0] == labels[1] {
		t.Fatalf("the report has the kernels %q, want two variants", labels)
	}
	s.replay(nil, 0, labels...)
	edited := s.write("edited.cl", "kernel void _ZN2ns4fillEPf(global float *out) { *out = 3; }")
	s.replay([]string{"--source", edited}, 1, labels[0]+", launch ", labels[1]+", launch ")
}
