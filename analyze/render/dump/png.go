package dump

import (
	"image"
	"image/color"
	"image/png"
	"io"
	"math"
	"strings"

	"ptitrace/format"
	"ptitrace/internal/number"
)

// channelNames says what each channel of a pixel is, for the values of
// format.Image.Order that have more than one.
var channelNames = map[uint32]string{
	0x10B2: "rg", 0x10B3: "ra", 0x10B6: "bgra", 0x10B7: "argb", 0x10BB: "rgx", 0x10C0: "rgbx",
	0x10C2: "bgra", 0x10C3: "abgr",
}

// hasPicture reports whether an argument is a 2D image whose channels are whole numbers of bytes.
func hasPicture(arg *format.LaunchArg) bool {
	_, typed := arg.Element()
	return typed && arg.Image != nil && arg.Image.Type == format.Image2D && arg.Image.Extent[2] == 1
}

// writePNG draws a 2D image. Unsigned 8-bit and 16-bit channels are exact.
// Others are opaque, and are stretched to the range of their finite values,
// unless they are floats between 0 and 1.
func (a array) writePNG(w io.Writer, im *format.Image) error {
	e, width := a.element, int(im.Extent[0])
	names, known := channelNames[im.Order]
	if !known {
		names = "rgba"
	}
	exact := e.Class == 'u' && e.Size <= 2
	low, high := 0.0, float64(uint64(1)<<(8*e.Size)-1)
	if !exact {
		names = strings.ReplaceAll(names, "a", "x")
		low, high = a.colourRange(names)
	}

	bounds := image.Rect(0, 0, width, int(im.Extent[1]))
	var picture interface {
		image.Image
		Set(x, y int, c color.Color)
	} = image.NewNRGBA64(bounds)
	switch {
	case e.Lanes == 1 && e.Size == 1:
		picture = image.NewGray(bounds)
	case e.Lanes == 1:
		picture = image.NewGray16(bounds)
	case e.Size == 1:
		picture = image.NewNRGBA(bounds)
	}
	for n := range bounds.Dx() * bounds.Dy() {
		channel := func(name byte, otherwise uint16) uint16 {
			lane := strings.IndexByte(names, name)
			if lane < 0 || lane >= e.Lanes {
				return otherwise
			}
			level := (number.Value(e, a.data[(n*e.Lanes+lane)*e.Size:]) - low) / (high - low)
			if math.IsNaN(level) {
				return 0
			}
			return uint16(math.Round(math.MaxUint16 * min(max(level, 0), 1)))
		}
		c := color.NRGBA64{R: channel('r', 0), G: channel('g', 0), B: channel('b', 0)}
		c.A = channel('a', math.MaxUint16)
		// Each is given its own colour model, since a conversion would multiply by alpha.
		switch {
		case e.Lanes == 1:
			picture.Set(n%width, n/width, color.Gray16{Y: c.R})
		case e.Size == 1:
			narrow := color.NRGBA{uint8(c.R >> 8), uint8(c.G >> 8), uint8(c.B >> 8), uint8(c.A >> 8)}
			picture.Set(n%width, n/width, narrow)
		default:
			picture.Set(n%width, n/width, c)
		}
	}
	return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(w, picture)
}

func (a array) colourRange(names string) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	e := a.element
	for n := range len(a.data) / e.Size {
		lane := n % e.Lanes
		if v := number.Value(e, a.data[n*e.Size:]); isFinite(v) && lane < len(names) && names[lane] != 'x' {
			low, high = min(low, v), max(high, v)
		}
	}
	if e.Class == 'f' && low >= 0 && high <= 1 {
		return 0, 1
	}
	return low, high
}
