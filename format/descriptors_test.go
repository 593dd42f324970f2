package format

import (
	"slices"
	"testing"

	"ptitrace/format/constants"
)

func TestEveryDescriptorInTheTableHasItsMembers(t *testing.T) {
	for _, f := range Builtin().Functions {
		for _, p := range f.Params {
			if p.Data == "bytes" && p.Enum != "" && p.Members() == nil {
				t.Errorf("%s: no members for %s", f.Name, p.Enum)
			}
			for _, m := range p.Members() {
				if m.Enum != "" && constants.Families()[m.Enum] == nil {
					t.Errorf("%s: %s needs the family %s", p.Enum, m.Name, m.Enum)
				}
			}
		}
	}
}

func TestDescriptorLines(t *testing.T) {
	name, members, err := parseDescriptor("descriptor d(u32/modes a.mode@16, ptr next@24)")
	want := []Member{
		{Name: "a.mode", Offset: 16, Size: 4, Enum: "modes"}, {Name: "next", Offset: 24, Size: 8, Pointer: true},
	}
	if err != nil || name != "d" || !slices.Equal(members, want) {
		t.Errorf("got %s with %+v, %v", name, members, err)
	}
	for _, wrong := range []string{"", "u32 a", "float a@0", "u64 a@4", "u64 a@0, u32 b@4"} {
		if _, _, err := parseDescriptor("descriptor d(" + wrong + ")"); err == nil {
			t.Errorf("%q passes", wrong)
		}
	}
}
