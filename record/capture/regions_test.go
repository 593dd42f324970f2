package capture

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"ptitrace/format"
)

func TestRegionsKeepContentsAndAliasing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Every byte of the two address spaces has a value of its own.
		memory := func(space, start, size uint64) (data []byte) {
			for at := range size {
				data = append(data, byte(100*space+start+at))
			}
			return data
		}
		extents := make([]extent, rapid.IntRange(1, 6).Draw(t, "arguments"))
		for i := range extents {
			e := extent{arg: i, space: rapid.Uint64Range(0, 1).Draw(t, "space")}
			e.start, e.size = rapid.Uint64Range(0, 40).Draw(t, "start"), rapid.Uint64Range(1, 20).Draw(t, "size")
			e.pointer = rapid.Uint64Range(0, e.size-1).Draw(t, "pointer")
			extents[i] = e
		}
		l := &format.Launch{Args: make([]format.LaunchArg, len(extents))}
		pieces := layOut(l, append([]extent(nil), extents...))

		regions := make([][]byte, len(l.Regions))
		for i, region := range l.Regions {
			regions[i] = make([]byte, region.Size)
		}
		for _, p := range pieces {
			e := extents[p.arg]
			copy(regions[p.region][p.offset:], memory(e.space, e.start, e.size))
		}
		for i, arg := range l.Args {
			e := extents[i]
			if got := regions[arg.Region][arg.Offset-e.pointer : arg.Offset+arg.Size]; !bytes.Equal(got, memory(e.space, e.start, e.size)) {
				t.Fatalf("argument %d sees %v", i, got)
			}
		}
		if all := bytes.Join(regions, nil); len(all) != len(distinct(all)) {
			t.Fatalf("a byte is in two places, so a write to it would be seen in only one: %v", regions)
		}
	})
}

func distinct(data []byte) map[byte]bool {
	set := map[byte]bool{}
	for _, b := range data {
		set[b] = true
	}
	return set
}
