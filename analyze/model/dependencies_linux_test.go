package model

import (
	"path/filepath"
	"testing"

	"ptitrace/internal/testenv"
	"ptitrace/internal/testrun"
	"ptitrace/internal/zetest"
)

func recordedGraph(t *testing.T, cmd testenv.Cmd, command ...string) *graph {
	t.Helper()
	path := filepath.Join(t.TempDir(), "run.ptr")
	cmd.OK(t, testenv.Ptirec(t), append([]string{"-q", "-o", path}, command...)...)
	return graphOf(t, testrun.Open(t, path))
}

func TestTheDependenciesOfAnOpenCLProgram(t *testing.T) {
	g := recordedGraph(t, testenv.PoCL.Cmd(t), testenv.CC(t, "testdata/order.c", "-lOpenCL"))
	equal(t, closure([][]int{{}, {0}, {0}, {}, {2, 3}, {4}, {4}, {1, 3}, {6, 7}, {5, 8}}), g.ancestors())
}

func TestTheDependenciesOfALevelZeroProgram(t *testing.T) {
	cmd := zetest.Cmd(t, zetest.Driver(t), testenv.PoCL)
	g := recordedGraph(t, cmd, testenv.CC(t, "testdata/order_ze.c", "-lze_loader"), zetest.Source("kernels.cl"))
	equal(t, closure([][]int{{2}, {}, {}, {1, 2}, {}, {4}, {3, 5}, {6}}), g.ancestors())
}
