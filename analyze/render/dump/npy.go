package dump

import (
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"ptitrace/format"
)

// array is an argument's memory as NumPy would hold it, in C order.
type array struct {
	element format.Element
	shape   []uint64
	data    []byte
}

// newArray shapes a buffer as (n) or (n, lanes), and an image as ([depth,] height, width[, channels]).
func newArray(arg *format.LaunchArg, region []byte) array {
	a := array{data: region[arg.Offset:][:arg.Size]}
	a.element, _ = arg.Element()
	if im := arg.Image; im != nil {
		a.data = packRows(im, a.data)
		a.shape = []uint64{im.Extent[2], im.Extent[1], im.Extent[0]}
		switch im.Type {
		case format.Image1D, format.Image1DBuffer:
			a.shape = a.shape[2:]
		case format.Image2D, format.Image1DArray:
			a.shape = a.shape[1:]
		}
	} else {
		// If the size is no multiple of the type, a smaller type is taken, so that no byte is left out.
		if len(a.data)%(a.element.Size*a.element.Lanes) != 0 {
			a.element.Lanes = 1
		}
		if len(a.data)%a.element.Size != 0 {
			a.element = format.Byte
		}
		a.shape = []uint64{uint64(len(a.data) / a.element.Size / a.element.Lanes)}
	}
	if a.element.Lanes > 1 {
		a.shape = append(a.shape, uint64(a.element.Lanes))
	}
	return a
}

func packRows(im *format.Image, data []byte) []byte {
	rows, width := im.Extent[1]*im.Extent[2], im.Extent[0]*im.PixelSize
	if width == im.RowPitch {
		return data[:rows*width]
	}
	packed := make([]byte, 0, rows*width)
	for row := range rows {
		packed = append(packed, data[row*im.RowPitch:][:width]...)
	}
	return packed
}

// writeNPY writes version 1.0 of NumPy's format.
func (a array) writeNPY(w io.Writer) error {
	const magic, align = "\x93NUMPY\x01\x00", 64
	var shape strings.Builder
	for _, n := range a.shape {
		fmt.Fprintf(&shape, "%d, ", n)
	}
	text := fmt.Sprintf("{'descr': '<%c%d', 'fortran_order': False, 'shape': (%s), }",
		a.element.Class, a.element.Size, &shape)
	text += strings.Repeat(" ", -(len(magic)+2+len(text)+1)&(align-1)) + "\n"
	header := binary.LittleEndian.AppendUint16([]byte(magic), uint16(len(text)))
	if _, err := w.Write(append(header, text...)); err != nil {
		return err
	}
	_, err := w.Write(a.data)
	return err
}
