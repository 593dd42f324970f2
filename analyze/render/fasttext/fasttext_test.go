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

func TestStreamKeepsOrder(t *testing.T) {
	var got, want bytes.Buffer
	s := NewStream(&got)
	for i := range 200000 {
		fmt.Fprintln(&want, i)
		s.Text = fmt.Appendln(s.Text, i)
		if err := s.Spill(); err != nil {
			t.Fatal(err)
		}
	}
	if err := s.Flush(); err != nil || !bytes.Equal(got.Bytes(), want.Bytes()) {
		t.Errorf("wrote %d bytes of %d, or other ones: %v", got.Len(), want.Len(), err)
	}
}

func TestStreamKeepsItsFirstError(t *testing.T) {
	s := NewStream((*os.File)(nil))
	s.Text = append(s.Text, "text"...)
	if first, second := s.Flush(), s.Spill(); !errors.Is(first, os.ErrInvalid) || !errors.Is(second, os.ErrInvalid) {
		t.Errorf("got %v, then %v", first, second)
	}
}
