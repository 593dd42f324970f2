package capture

import (
	"encoding/binary"
	"reflect"
	"testing"

	"ptitrace/internal/testenv"
)

func TestGoAndCAgreeOnTheWire(t *testing.T) {
	var c testenv.Assertions
	c.Include("capture_wire.h")
	for name, v := range map[string]any{"message": wireMessage{}, "launch": wireLaunch{}, "arg": wireArg{}} {
		c.Struct("capture_"+name, reflect.TypeOf(v))
		c.Equal("sizeof(struct capture_"+name+")", binary.Size(v)) // no padding
	}
	for name, value := range map[string]any{
		"CAPTURE_ASK": messageAsk, "CAPTURE_DESCRIBE": messageDescribe, "CAPTURE_BEFORE": messageBefore,
		"CAPTURE_AFTER": messageAfter, "CAPTURE_UNFINISHED": messageUnfinished, "CAPTURE_FAILED": messageFailed,
		"CAPTURE_REJECTED": messageRejected, "CAPTURE_CONSTANT": messageConstant, "CAPTURE_BUDGET": messageBudget,
		"CAPTURE_NEVER": answerNever, "CAPTURE_SKIP": answerSkip, "CAPTURE_FIRST_TICKET": firstTicket,
		"ARG_UNSET": argUnset, "ARG_VALUE": argValue, "ARG_SIZE": argSize, "ARG_SAMPLER": argSampler,
		"ARG_BUFFER": argBuffer, "ARG_IMAGE": argImage, "ARG_POINTER": argPointer, "ARG_OTHER": argOther,
	} {
		c.Equal(name, value)
	}
	c.Check(t, "-I", "../shim/c")
}

// The traced program can scribble on what the shim sends.
func FuzzParseDescription(f *testing.F) {
	var seed []byte
	for _, part := range []any{
		wireLaunch{Dims: 1, ArgCount: 3, AllocationCount: 1},
		[]wireArg{{Kind: argPointer, Start: 64, Size: 32, Pointer: 4}, {Kind: argValue, ValueSize: 4}, {
			Kind: argImage, Size: 16, ImageType: 1, PixelSize: 4, RowPitch: 8, Extent: [3]uint64{2, 2, 1},
		}},
		[2]uint64{64, 96}, uint32(7),
	} {
		seed, _ = binary.Append(seed, binary.NativeEndian, part)
	}
	if _, err := parseDescription("k", seed); err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, payload []byte) {
		d, err := parseDescription("k", payload)
		if err != nil {
			return
		}
		for _, p := range d.pieces {
			if p.offset+p.size > d.Regions[p.region].Size {
				t.Errorf("%+v lies outside %+v", p, d.Regions[p.region])
			}
		}
	})
}
