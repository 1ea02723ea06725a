package preprocess

import (
	"image"
	"image/color"
)

// Frame is a decoded picture. It keeps its decoder's planes, and applies colour conversion and
// EXIF orientation to what is sampled from it. Any number of goroutines may sample one frame.
type Frame struct {
	w, h    int // as stored
	space   colourSpace
	limited bool // luma from 16 to 235 and chroma from 16 to 240, as in video
	turn    orientation
	planes  [3]plane
}

type colourSpace uint8

const (
	grey colourSpace = iota
	ycbcr
	rgb
)

// plane is one channel, whose sample (x, y) is pix[y*stride+x*step] and covers subX by subY pixels.
type plane struct {
	pix          []byte
	stride, step int
	w, h         int
	subX, subY   int
}

func newPlane(pix []byte, stride, step, frameW, frameH, subX, subY int) plane {
	return plane{pix, stride, step, ceilDiv(frameW, subX), ceilDiv(frameH, subY), subX, subY}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// orientation leads from upright to stored coordinates: swap x and y, then mirror the stored axes.
type orientation struct{ swap, mirrorX, mirrorY bool }

// exifOrientations is indexed by the value of EXIF's Orientation tag.
var exifOrientations = [9]orientation{
	2: {mirrorX: true},
	3: {mirrorX: true, mirrorY: true},
	4: {mirrorY: true},
	5: {swap: true},
	6: {swap: true, mirrorY: true},
	7: {swap: true, mirrorX: true, mirrorY: true},
	8: {swap: true, mirrorX: true},
}

func greyFrame(pix []byte, stride, w, h int) *Frame {
	return &Frame{w: w, h: h, planes: [3]plane{newPlane(pix, stride, 1, w, h, 1, 1)}}
}

// packedFrame wraps pixels of step bytes that begin with red, green and blue.
func packedFrame(pix []byte, stride, step, w, h int) *Frame {
	f := &Frame{w: w, h: h, space: rgb}
	for c := range f.planes {
		f.planes[c] = newPlane(pix[c:], stride, step, w, h, 1, 1)
	}
	return f
}

// FromImage wraps a picture, sharing its memory where its layout allows. Transparency is ignored.
func FromImage(img image.Image) *Frame {
	b := img.Bounds()
	w, h := b.Dx(), b.Dy()
	if b.Empty() {
		return greyFrame([]byte{0}, 1, 1, 1)
	}
	switch m := img.(type) {
	case *image.Gray:
		return greyFrame(m.Pix, m.Stride, w, h)
	case *image.Gray16:
		return &Frame{w: w, h: h, planes: [3]plane{newPlane(m.Pix, m.Stride, 2, w, h, 1, 1)}}
	case *image.NRGBA:
		return packedFrame(m.Pix, m.Stride, 4, w, h)
	case *image.RGBA:
		if m.Opaque() {
			return packedFrame(m.Pix, m.Stride, 4, w, h)
		}
	case *image.NRGBA64:
		return highBytes(m.Pix, m.Stride, w, h)
	case *image.RGBA64:
		if m.Opaque() {
			return highBytes(m.Pix, m.Stride, w, h)
		}
	case *image.NYCbCrA:
		return FromImage(&m.YCbCr)
	case *image.YCbCr:
		sub, known := subsampling[m.SubsampleRatio]
		if known && b.Min.X%sub.X == 0 && b.Min.Y%sub.Y == 0 && b.Min.X >= 0 && b.Min.Y >= 0 {
			return &Frame{w: w, h: h, space: ycbcr, planes: [3]plane{
				newPlane(m.Y, m.YStride, 1, w, h, 1, 1),
				newPlane(m.Cb, m.CStride, 1, w, h, sub.X, sub.Y),
				newPlane(m.Cr, m.CStride, 1, w, h, sub.X, sub.Y),
			}}
		}
	case *image.Paletted:
		return fromPalette(m)
	case *image.CMYK:
		return paint(w, h, func(x, y int) [3]byte {
			ink := m.Pix[y*m.Stride+4*x:]
			r, g, b := color.CMYKToRGB(ink[0], ink[1], ink[2], ink[3])
			return [3]byte{r, g, b}
		})
	}
	return paint(w, h, func(x, y int) [3]byte { return opaque(img.At(b.Min.X+x, b.Min.Y+y)) })
}

var subsampling = map[image.YCbCrSubsampleRatio]image.Point{
	image.YCbCrSubsampleRatio444: {1, 1},
	image.YCbCrSubsampleRatio422: {2, 1},
	image.YCbCrSubsampleRatio420: {2, 2},
	image.YCbCrSubsampleRatio440: {1, 2},
	image.YCbCrSubsampleRatio411: {4, 1},
	image.YCbCrSubsampleRatio410: {4, 2},
}

func fromPalette(m *image.Paletted) *Frame {
	var palette [256][3]byte // An index past the palette is black.
	allGrey := true
	for i, c := range m.Palette[:min(len(m.Palette), 256)] {
		palette[i] = opaque(c)
		allGrey = allGrey && palette[i][0] == palette[i][1] && palette[i][1] == palette[i][2]
	}
	w, h := m.Rect.Dx(), m.Rect.Dy()
	if !allGrey {
		return paint(w, h, func(x, y int) [3]byte { return palette[m.Pix[y*m.Stride+x]] })
	}
	pix := make([]byte, w*h)
	for y := range h {
		for x, index := range m.Pix[y*m.Stride:][:w] {
			pix[y*w+x] = palette[index][0]
		}
	}
	return greyFrame(pix, w, w, h)
}

func opaque(c color.Color) [3]byte {
	n := color.NRGBAModel.Convert(c).(color.NRGBA)
	return [3]byte{n.R, n.G, n.B}
}

func highBytes(pix []byte, stride, w, h int) *Frame {
	return paint(w, h, func(x, y int) [3]byte {
		p := pix[y*stride+8*x:]
		return [3]byte{p[0], p[2], p[4]}
	})
}

// paint makes an RGB frame from a function of its pixels.
func paint(w, h int, at func(x, y int) [3]byte) *Frame {
	pix := make([]byte, 3*w*h)
	for y := range h {
		for x := range w {
			*(*[3]byte)(pix[3*(y*w+x):]) = at(x, y)
		}
	}
	return packedFrame(pix, 3*w, 3, w, h)
}

// Size returns the upright picture's width and height.
func (f *Frame) Size() (w, h int) {
	if f.turn.swap {
		return f.h, f.w
	}
	return f.w, f.h
}

func (f *Frame) channels() int {
	if f.space == grey {
		return 1
	}
	return 3
}

// Colour reports whether the picture really has colour, rather than three channels of the same grey.
func (f *Frame) Colour() bool {
	if f.space == grey {
		return false
	}
	const grid, noise = 64, 6
	coloured, seen := 0, 0
	for y := 0; y < f.h; y += ceilDiv(f.h, grid) {
		for x := 0; x < f.w; x += ceilDiv(f.w, grid) {
			var v [3]int
			for c := range v {
				p := &f.planes[c]
				v[c] = int(p.pix[y/p.subY*p.stride+x/p.subX*p.step])
			}
			spread := max(v[0], v[1], v[2]) - min(v[0], v[1], v[2])
			if f.space == ycbcr {
				spread = 2 * max(v[1]-128, 128-v[1], v[2]-128, 128-v[2])
			}
			if seen++; spread > noise {
				coloured++
			}
		}
	}
	return coloured*100 > seen
}

// Image returns an upright copy that the caller may draw on. It is an opaque *image.RGBA.
func (f *Frame) Image() image.Image {
	w, h := f.Size()
	img := image.NewRGBA(image.Rect(0, 0, w, h))
	strip := NewPlanes(3, min(h, 64), w)
	for top := 0; top < h; top += strip.H {
		rows := min(strip.H, h-top)
		f.ResizeRegionTo(strip, w, rows, image.Rect(0, top, w, top+rows))
		r, g, b := strip.Plane(0), strip.Plane(1), strip.Plane(2)
		pix := img.Pix[top*img.Stride:]
		for i := range w * rows {
			*(*[4]byte)(pix[4*i:]) = [4]byte{byte(r[i] + 0.5), byte(g[i] + 0.5), byte(b[i] + 0.5), 255}
		}
	}
	return img
}
