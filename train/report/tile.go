package report

import (
	"bytes"
	"html/template"
	"image"
	"image/color"
	"image/png"
	"math"
	"slices"

	"facerec/preprocess"
)

// tile is a small picture with a caption.
type tile struct {
	Picture             template.URL
	Title, Note, Source string
	Large               bool
}

func (p *Page) tile(img image.Image, title, note string) tile {
	var data bytes.Buffer
	p.check(png.Encode(&data, img))
	return tile{Picture: dataURL("image/png", data.Bytes()), Title: title, Note: note}
}

// thumbnail shrinks a frame to fit a tile.
func thumbnail(frame *preprocess.Frame) image.Image {
	const side = 140
	w, h := frame.Size()
	longest := max(w, h, side)
	small := preprocess.NewPlanes(3, max(h*side/longest, 1), max(w*side/longest, 1))
	frame.ResizeTo(small)
	return small.Frame().Image()
}

// stretched shows planes of any range from black to white. Three planes are a colour picture; of others, it shows the first.
func stretched(src preprocess.Planes) image.Image {
	if src.C != 3 {
		src = planeOf(src, 0)
	}
	low, high := slices.Min(src.Data), slices.Max(src.Data)
	dst := preprocess.NewPlanes(src.C, src.H, src.W)
	for i, v := range src.Data {
		dst.Data[i] = 255 * (v - low) / max(high-low, 1e-30)
	}
	return thumbnail(dst.Frame())
}

func planeOf(src preprocess.Planes, c int) preprocess.Planes {
	return preprocess.Planes{C: 1, H: src.H, W: src.W, Data: src.Plane(c)}
}

// mosaic lays a vector out in rows: blue above zero, and red below.
func mosaic(values []float32) image.Image {
	side := int(math.Ceil(math.Sqrt(float64(len(values)))))
	img := image.NewNRGBA(image.Rect(0, 0, side, (len(values)+side-1)/side))
	peak := max(slices.Max(values), -slices.Min(values), 1e-30)
	for i, v := range values {
		img.SetNRGBA(i%side, i/side, tint(v < 0, math.Abs(float64(v/peak))))
	}
	return img
}

// tint is blue or red, at a strength from 0 to 1 of which small ones still show.
func tint(isRed bool, strength float64) color.NRGBA {
	c := blue
	if isRed {
		c = red
	}
	c.A = uint8(255 * math.Sqrt(strength))
	return c
}
