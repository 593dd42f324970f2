package fasttext

import (
	"cmp"
	"io"

	"golang.org/x/sync/errgroup"

	"ptitrace/analyze"
	"ptitrace/analyze/scan"
)

// block is how much text is written at a time. Two of them stay in the cache.
const block = 128 << 10

// AppendCommand appends the text of row i.
type AppendCommand func(text []byte, b *scan.Commands, i int) []byte

// WriteCommands writes the text of each command that the query gives, in time order.
// One block of text is written in the background while the next is made.
func WriteCommands(w io.Writer, run *analyze.Run, q scan.Query, appendCommand AppendCommand) error {
	var (
		text, spare []byte
		writing     errgroup.Group
	)
	err := scan.Rows(run, q, func(batch scan.Batch, from, to int) error {
		for i := from; i < to; i++ {
			text = appendCommand(text, batch.(*scan.Commands), i)
			if len(text) < block {
				continue
			}
			if err := writing.Wait(); err != nil {
				return err
			}
			full := text
			writing.Go(func() error { return write(w, full) })
			text, spare = spare[:0], full
		}
		return nil
	})
	if err := writing.Wait(); err != nil {
		return err
	}
	return cmp.Or(err, write(w, text))
}

func write(w io.Writer, text []byte) error {
	_, err := w.Write(text)
	return err
}
