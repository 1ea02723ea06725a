package preprocess

import (
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"math/bits"
)

// BMP is decoded here because x/image/bmp refuses run lengths, 16 bits, channel masks and OS/2 headers.

const (
	bmpFileHeader = 14
	bmpOS2Header  = 12

	bmpPlain = 0
	bmpRLE8  = 1
	bmpRLE4  = 2
	bmpMasks = 3
)

func bmpHeaderSize(n int) bool {
	return n == bmpOS2Header || n == 40 || n == 52 || n == 56 || n == 64 || n == 108 || n == 124
}

type bmpHeader struct {
	size, start, end   int // of the info header, the pixels and the file
	w, h, depth, codec int
	topDown            bool
}

func (h bmpHeader) stride() int { return ceilDiv(h.w*h.depth, 32) * 4 }

func (h bmpHeader) runLengths() bool { return h.codec == bmpRLE8 || h.codec == bmpRLE4 }

func (w *window) bmpHeader() (h bmpHeader, err error) {
	u16 := func(at int) int { return int(binary.LittleEndian.Uint16(w.data[at:])) }
	i32 := func(at int) int { return int(int32(binary.LittleEndian.Uint32(w.data[at:]))) }
	if h.size, h.start = i32(14), i32(10); !bmpHeaderSize(h.size) || h.start < bmpFileHeader+h.size {
		return h, errMalformed
	}
	if !w.need(bmpFileHeader + h.size) {
		return h, errCutShort
	}
	if h.size == bmpOS2Header {
		h.w, h.h, h.depth = u16(18), u16(20), u16(24)
	} else {
		h.w, h.h, h.depth, h.codec = i32(18), max(i32(22), -i32(22)), u16(28), i32(30)
		h.topDown = i32(22) < 0
	}
	if err := checkSize(bmpFile, h.w, h.h); err != nil {
		return h, err
	}
	switch d := h.depth; {
	case h.codec == bmpPlain && (d == 1 || d == 2 || d == 4 || d == 8 || d == 16 || d == 24 || d == 32):
	case h.codec == bmpRLE8 && d == 8, h.codec == bmpRLE4 && d == 4:
	case h.codec == bmpMasks && (d == 16 || d == 32) && h.start >= 66:
	default:
		return h, fmt.Errorf("compression %d at %d bits is not supported", h.codec, d)
	}
	stated := i32(2)
	if h.end = h.start + h.stride()*h.h; h.runLengths() {
		if h.end = max(stated, h.start+i32(34)); h.end <= h.start {
			return h, errMalformed
		}
	}
	if h.end > MaxBytes {
		return h, bmpFile.tooLong()
	}
	// A colour profile may follow the pixels.
	if h.size == 124 && stated > h.end && stated-h.end <= i32(130)+4 {
		h.end = stated
	}
	return h, nil
}

func (w *window) walkBMP(o *outline) error {
	w.guard(2)
	h, err := w.bmpHeader()
	if o.end = h.end; err == nil && !w.pixels(h.end) {
		return errCutShort
	}
	return err
}

func decodeBMP(data []byte) (*Frame, error) {
	h, err := (&window{data: data}).bmpHeader()
	switch {
	case err != nil:
		return nil, err
	case len(data) < h.end:
		return nil, errCutShort
	case !plausible(int64(h.w)*int64(h.h), data):
		return nil, errClaim(h.w, h.h, data)
	}
	var f *Frame
	if h.depth > 8 {
		f = h.trueColour(data)
	} else if f, err = h.indexed(data); err != nil {
		return nil, err
	}
	f.turn.mirrorY = !h.topDown
	return f, nil
}

func (h bmpHeader) trueColour(data []byte) *Frame {
	pix, stride, step := data[h.start:h.end], h.stride(), h.depth/8
	masks := [3]uint32{0x7c00, 0x3e0, 0x1f}
	if h.codec == bmpMasks {
		for c := range masks {
			masks[c] = binary.LittleEndian.Uint32(data[54+4*c:])
		}
	} else if h.depth > 16 {
		f := packedFrame(pix, stride, step, h.w, h.h)
		f.planes[0], f.planes[2] = f.planes[2], f.planes[0]
		return f
	}
	return paint(h.w, h.h, func(x, y int) (rgb [3]byte) {
		var word [4]byte
		copy(word[:step], pix[y*stride+x*step:])
		for c, mask := range masks {
			if shift := bits.TrailingZeros32(mask); mask != 0 {
				rgb[c] = byte(uint64(binary.LittleEndian.Uint32(word[:])&mask>>shift) * 255 / uint64(mask>>shift))
			}
		}
		return rgb
	})
}

func (h bmpHeader) indexed(data []byte) (*Frame, error) {
	img := image.NewPaletted(image.Rect(0, 0, h.w, h.h), nil)
	entry := 4
	if h.size == bmpOS2Header {
		entry = 3
	}
	for p := data[bmpFileHeader+h.size : h.start]; len(p) >= entry && len(img.Palette) < 256; p = p[entry:] {
		img.Palette = append(img.Palette, color.NRGBA{p[2], p[1], p[0], 255})
	}
	pix := data[h.start:h.end]
	if h.runLengths() {
		if err := h.expandRuns(img.Pix, pix); err != nil {
			return nil, err
		}
		return FromImage(img), nil
	}
	for y := range h.h {
		row := pix[y*h.stride():]
		for x := range h.w {
			img.Pix[y*h.w+x] = h.index(row, x)
		}
	}
	return FromImage(img), nil
}

// index returns palette index i of packed ones.
func (h bmpHeader) index(packed []byte, i int) byte {
	bit := i * h.depth
	return packed[bit/8] << (bit % 8) >> (8 - h.depth)
}

func (h bmpHeader) expandRuns(dst, src []byte) error {
	const endOfRow, endOfPicture, move = 0, 1, 2
	x, y := 0, 0
	put := func(index byte) {
		if x < h.w {
			dst[y*h.w+x] = index
			x++
		}
	}
	for y < h.h && (y < h.h-1 || x < h.w) {
		if len(src) < 2 {
			return errCutShort
		}
		count, value := int(src[0]), src[1:2]
		src = src[2:]
		literal := ceilDiv(int(value[0])*h.depth, 16) * 2
		switch {
		case count > 0:
			for i := range count {
				put(h.index(value, i%(8/h.depth)))
			}
		case value[0] == endOfRow:
			x, y = 0, y+1
		case value[0] == endOfPicture:
			return nil
		case len(src) < literal:
			return errCutShort
		case value[0] == move:
			x, y, src = min(x+int(src[0]), h.w), y+int(src[1]), src[2:]
		default:
			for i := range int(value[0]) {
				put(h.index(src, i))
			}
			src = src[literal:]
		}
	}
	return nil
}
