package programs

import (
	"testing"

	"ptitrace/format"
)

// Threads are recorded independently, so builds are not described in order of time.
func TestInForceIsTheLastSuccessfulBuildByThen(t *testing.T) {
	var x Index
	x.AddBuild(format.Build{ID: 3, Program: 1, Time: 30})
	x.AddBuild(format.Build{ID: 1, Program: 1, Time: 10})
	x.AddBuild(format.Build{ID: 2, Program: 1, Time: 20, Failed: true})
	x.AddBuild(format.Build{ID: 4, Program: 2, Time: 15})
	for time, want := range map[int64]uint32{9: 0, 10: 1, 29: 1, 30: 3, 99: 3} {
		if got := x.InForce(1, time).ID; got != want {
			t.Errorf("at %d: got build %d, want %d", time, got, want)
		}
	}
}

func TestHashOfALinkFollowsTheBuildsInForce(t *testing.T) {
	var x Index
	link := func(id uint32, time int64, input uint32) {
		x.AddProgram(format.Program{ID: id, Origin: format.FromLink})
		x.AddBuild(format.Build{Program: id, Time: time, Inputs: []uint32{input}})
	}
	link(2, 15, 1)
	link(3, 25, 1)
	link(4, 35, 1)
	link(5, 45, 5)
	x.AddProgram(format.Program{ID: 1, Content: format.Blob{Hash: "source"}})
	x.AddBuild(format.Build{Program: 1, Time: 10, Options: "-DX=1"})
	x.AddBuild(format.Build{Program: 1, Time: 20, Options: "-DX=2"})
	x.AddBuild(format.Build{Program: 1, Time: 30, Options: "-DX=1"})
	if x.Hash(2) == x.Hash(3) || x.Hash(2) != x.Hash(4) {
		t.Errorf("links of -DX=1, -DX=2 and -DX=1 have the hashes %s, %s and %s", x.Hash(2), x.Hash(3), x.Hash(4))
	}
	if x.Hash(5) == "" {
		t.Error("a program that is linked from itself has no hash")
	}
}
