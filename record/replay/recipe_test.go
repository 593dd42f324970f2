package replay

import (
	"fmt"
	"testing"

	"ptitrace/format"
	"ptitrace/internal/tracegen"
)

func TestConstantsInForce(t *testing.T) {
	set := func(value byte, time int64) format.Constant {
		return format.Constant{Program: 1, ID: 7, Value: []byte{value}, Time: time}
	}
	type history = []format.Constant
	// The build is at time 100.
	for name, c := range map[string]struct {
		builtBy   string
		constants history
		want      string
		doubts    int
	}{
		"set before and after":      {"clBuildProgram", history{set(4, 10), set(5, 20), set(6, 110)}, "[5]", 0},
		"set only after":            {"clBuildProgram", history{set(6, 110)}, "[]", 0},
		"given with the module":     {"zeModuleCreate", history{set(6, 110)}, "[6]", 0},
		"no times, and one value":   {"clBuildProgram", history{set(5, 0), set(5, 0)}, "[5]", 0},
		"no times, and more values": {"clBuildProgram", history{set(4, 0), set(5, 0), set(6, 0)}, "[6]", 1},
	} {
		build := format.Build{Time: 100}
		trace, err := OpenTrace(tracegen.File(t, format.Header{}, func(b *tracegen.Builder) {
			build.Function = b.Function(c.builtBy)
			if err := b.Writer.WriteRecord(format.KindCaptures, &format.Captures{Constants: c.constants}); err != nil {
				t.Fatal(err)
			}
		}))
		if err != nil {
			t.Fatal(err)
		}
		defer trace.Close()
		r := &recipe{trace: trace}
		got := fmt.Sprintf("%d", r.constants(1, build)[7])
		if got != c.want || len(r.doubts) != c.doubts {
			t.Errorf("%s: got %s with the doubts %q, want %s with %d", name, got, r.doubts, c.want, c.doubts)
		}
	}
}
