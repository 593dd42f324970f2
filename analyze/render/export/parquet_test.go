package export

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ptitrace/analyze/scan/columnar"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/metadata"
)

// randomInts returns values of any width, in runs of any length, with any share of zeros.
func randomInts[T columnar.Signed](random *rand.Rand, n int) []T {
	shift := random.IntN(64)
	run := 1 << random.IntN(10)
	zeros := random.IntN(4)
	values := make([]T, n)
	for i := range values {
		if i%run != 0 {
			values[i] = values[i-1]
		} else if random.IntN(3) >= zeros {
			values[i] = T(int64(random.Uint64()) >> shift)
		}
	}
	return values
}

// randomRecord has a column of each type that the tables have.
func randomRecord(random *rand.Rand, names, kinds arrow.ArrayData) arrow.Record {
	b := new(columnar.Builder)
	rows := 1 + random.IntN(1<<random.IntN(11))
	b.Reset(rows)
	ids := randomInts[int16](random, rows)
	b.Add("int64", columnar.NonZero(b, randomInts[int64](random, rows)))
	b.Add("int32", columnar.NonZero(b, randomInts[int32](random, rows)))
	b.Add("int16", columnar.Ints(randomInts[int16](random, rows), columnar.Required))
	nameIDs := columnar.Compute(b, func(i int) int32 { return int32(int(uint16(ids[i])) % names.Len()) })
	kindIDs := columnar.Compute(b, func(i int) int8 { return int8(int(uint16(ids[i])) % kinds.Len()) })
	b.Add("name", columnar.Dictionary(nameIDs, names, columnar.Unless(b, nameIDs, 0)))
	b.Add("kind", columnar.Dictionary(kindIDs, kinds, columnar.Required))
	b.Add("flag", b.Bools(columnar.Unless(b, randomInts[int8](random, rows), 0)))
	b.Add("text", b.Strings(func(i int) string { return strings.Repeat("é", int(uint16(ids[i])%5)) }))
	var sizes [3][]int64
	for d := range sizes {
		sizes[d] = randomInts[int64](random, rows)
	}
	b.Add("list", columnar.Triples[int64](b, &sizes))
	return b.Record()
}

// numerals returns the strings from "0" on.
func numerals(n int) arrow.ArrayData {
	var b columnar.Builder
	b.Reset(n)
	return b.Strings(strconv.Itoa).Data
}

// spell gives each row's value as text.
func spell(a arrow.Array) (rows []string) {
	for i := range a.Len() {
		rows = append(rows, a.ValueStr(i))
	}
	return rows
}

// readColumn is spell for a column that the library's reader decodes.
func readColumn(t *testing.T, column file.ColumnChunkReader, values int) []string {
	switch c := column.(type) {
	case *file.Int64ColumnChunkReader:
		return readValues(t, c, c.ReadBatch, values)
	case *file.Int32ColumnChunkReader:
		return readValues(t, c, c.ReadBatch, values)
	case *file.BooleanColumnChunkReader:
		return readValues(t, c, c.ReadBatch, values)
	default:
		return readValues(t, c, c.(*file.ByteArrayColumnChunkReader).ReadBatch, values)
	}
}

func readValues[T any](
	t *testing.T, c file.ColumnChunkReader, read func(int64, []T, []int16, []int16) (int64, int, error), n int,
) (rows []string) {
	value := make([]T, 1)
	defined, repeated := make([]int16, 1), make([]int16, 1)
	for range n {
		if got, _, err := read(1, value, defined, repeated); got != 1 || err != nil {
			t.Fatalf("%s ends after %d rows: %v", c.Descriptor().Path(), len(rows), err)
		}
		switch text := fmt.Sprint(value[0]); {
		case defined[0] < c.Descriptor().MaxDefinitionLevel():
			rows = append(rows, array.NullValueStr)
		case repeated[0] > 0:
			rows[len(rows)-1] = strings.TrimSuffix(rows[len(rows)-1], "]") + "," + text + "]"
		case c.Descriptor().MaxRepetitionLevel() > 0:
			rows = append(rows, "["+text+"]")
		default:
			rows = append(rows, text)
		}
	}
	return rows
}

func TestParquetReadsBack(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		n := random.IntN(1<<random.IntN(13)) + 1
		names, kinds := numerals(n), numerals(min(n, 100))
		records := []arrow.Record{randomRecord(random, names, kinds), randomRecord(random, names, kinds)}

		var out bytes.Buffer
		e, err := newParquetEncoder(&out, records[0].Schema(), true)
		check(err)
		for _, r := range records {
			check(e.Write(r))
		}
		check(e.Close())

		reader, err := file.NewParquetReader(bytes.NewReader(out.Bytes()))
		check(err)
		group := reader.RowGroup(0)
		for i, f := range records[0].Schema().Fields() {
			column, err := group.Column(i)
			check(err)
			chunk, err := group.MetaData().ColumnChunk(i)
			check(err)
			want := append(spell(records[0].Column(i)), spell(records[1].Column(i))...)
			if got := readColumn(t, column, int(chunk.NumValues())); !slices.Equal(got, want) {
				t.Fatalf("seed %d, %s:\n got %v\nwant %v", seed, f.Name, got, want)
			}
			stats, err := chunk.Statistics()
			check(err)
			if arrow.IsInteger(f.Type.ID()) {
				checkStatistics(t, stats, want)
			}
		}
	}
}

func checkStatistics(t *testing.T, stats metadata.TypedStatistics, rows []string) {
	var values []int64
	for _, row := range rows {
		if v, err := strconv.ParseInt(row, 10, 64); err == nil {
			values = append(values, v)
		}
	}
	var got, want [2]int64
	if len(values) > 0 {
		want = [2]int64{slices.Min(values), slices.Max(values)}
	}
	if wide, ok := stats.(*metadata.Int64Statistics); ok && stats.HasMinMax() {
		got = [2]int64{wide.Min(), wide.Max()}
	} else if narrow, ok := stats.(*metadata.Int32Statistics); ok && stats.HasMinMax() {
		got = [2]int64{int64(narrow.Min()), int64(narrow.Max())}
	}
	if nulls := len(rows) - len(values); got != want || stats.NullCount() != int64(nulls) {
		t.Errorf("%s: bounds %v and %d nulls, want %v and %d",
			stats.Descr().Name(), got, stats.NullCount(), want, nulls)
	}
}
