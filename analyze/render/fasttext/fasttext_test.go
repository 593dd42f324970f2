package fasttext

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"testing"

	"ptitrace/analyze/scan"
	"ptitrace/internal/testrun"
	"ptitrace/internal/tracegen"
)

func TestNumbersAgreeWithFmt(t *testing.T) {
	values := []uint64{0, math.MaxUint64, 1 << 63}
	for power := uint64(1); power <= 1e18; power *= 10 {
		values = append(values, power-1, power, power+1)
	}
	for v := range uint64(10000) {
		values = append(values, v, v*10001)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		values = append(values, random.Uint64()>>random.IntN(64))
	}
	for _, v := range values {
		pointer := fmt.Sprintf("%#x", v)
		if v == 0 {
			pointer = "0"
		}
		want := fmt.Sprint("=", v, " ", int64(v), " ", pointer, " ", big.NewRat(int64(v), 1000).FloatString(3))
		got := append(Uint([]byte("="), v), ' ')
		got = append(Int(got, int64(v)), ' ')
		got = Thousandths(append(Pointer(got, v), ' '), int64(v))
		if string(got) != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func TestCommandsKeepTheirOrderOverManyBlocks(t *testing.T) {
	var want bytes.Buffer
	run := testrun.Of(t, func(b *tracegen.Builder) {
		for i := range int64(1000) {
			b.Launch("k", 1000*i, 10)
			fmt.Fprintf(&want, "%1000d", i)
		}
	})
	row := 0
	number := func(text []byte, _ *scan.Commands, _ int) []byte {
		row++
		return fmt.Appendf(text, "%1000d", row-1)
	}
	q := scan.Query{Commands: scan.IDs}
	var got bytes.Buffer
	if err := WriteCommands(&got, run, q, number); err != nil || !bytes.Equal(got.Bytes(), want.Bytes()) {
		t.Errorf("wrote %d bytes of %d, or other ones: %v", got.Len(), want.Len(), err)
	}
	if err := WriteCommands((*os.File)(nil), run, q, number); !errors.Is(err, os.ErrInvalid) {
		t.Errorf("a write that fails gives %v", err)
	}
}
