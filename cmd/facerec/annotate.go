package main

import (
	"crypto/sha256"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/image/font"
	"golang.org/x/image/math/fixed"

	"facerec/infer"
	"facerec/internal/atomicfile"
	"facerec/internal/hint"
	"facerec/preprocess"
)

// annotatedSuffix keeps an annotated picture from ever replacing an original.
const annotatedSuffix = ".faces.jpg"

// album is the folder of --annotate. It is safe for concurrent use.
type album struct {
	dir string
	// uses counts the inputs that have each stem, in lower case.
	uses map[string]int
}

// openAlbum returns nil without --annotate.
func openAlbum(c *cli.Context) (*album, error) {
	if !c.IsSet("annotate") {
		return nil, nil
	}
	a := &album{dir: c.String("annotate"), uses: map[string]int{}}
	if err := os.MkdirAll(a.dir, 0o755); err != nil {
		return nil, hint.Errorf("give --annotate a folder that you may write to", "%w", err)
	}
	for _, input := range c.Args().Slice() {
		info, err := os.Stat(input)
		if err != nil || !info.IsDir() {
			a.uses[strings.ToLower(stem(input))]++
			continue
		}
		if isWithin(a.dir, info) {
			return nil, usagef(c, "%s is inside the input %s, so its pictures would be read back in", a.dir, input)
		}
		for path, err := range preprocess.Walk(input) {
			if err == nil {
				a.uses[strings.ToLower(stem(path))]++
			}
		}
	}
	return a, nil
}

func isWithin(path string, folder os.FileInfo) bool {
	path, err := filepath.Abs(path)
	for previous := ""; err == nil && path != previous; previous, path = path, filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, folder) {
			return true
		}
	}
	return false
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// fileName adds a hash of the source wherever the stem alone does not tell it from the other inputs.
func (a *album) fileName(source string) string {
	path, index := source, ""
	if colon := strings.LastIndexByte(source, ':'); colon >= 0 && strings.Trim(source[colon+1:], "0123456789") == "" {
		path, index = source[:colon], "-"+source[colon+1:]
	}
	name := stem(path)
	const longest = 200 // leaves room within the 255 bytes of a file name
	if a.uses[strings.ToLower(name)] > 1 || len(name) > longest {
		sum := sha256.Sum256([]byte(path))
		name = fmt.Sprintf("%s-%x", strings.ToValidUTF8(name[:min(len(name), longest)], ""), sum[:4])
	}
	return name + index + annotatedSuffix
}

func (a *album) add(source string, frame *preprocess.Frame, r result) error {
	canvas := frame.Image().(draw.Image)
	for _, face := range r.answers() {
		box := canvas.Bounds()
		if b := face.Box; b != nil {
			box = image.Rect(b[0], b[1], b[0]+b[2], b[1]+b[3])
		}
		if err := a.draw(canvas, box, face); err != nil {
			return err
		}
	}
	return atomicfile.Write(filepath.Join(a.dir, a.fileName(source)), 0o644, func(w io.Writer) error {
		return jpeg.Encode(w, canvas, &jpeg.Options{Quality: 90})
	})
}

// draw outlines a box, and puts the label above it or, at the picture's top, inside it.
func (a *album) draw(canvas draw.Image, box image.Rectangle, face answer) error {
	text, ink := face.Label, color.RGBA{0x16, 0x80, 0x3c, 0xff}
	switch {
	case face.Label == infer.Spoof:
		ink = color.RGBA{0xc6, 0x28, 0x28, 0xff}
	case infer.IsReserved(face.Label):
		ink = color.RGBA{0x54, 0x5b, 0x64, 0xff}
	default:
		text = fmt.Sprintf("%s %.2f", face.Label, face.Score)
	}
	fill := func(r image.Rectangle) { draw.Draw(canvas, r, image.NewUniform(ink), image.Point{}, draw.Src) }
	size := min(max(12, box.Dx()/7), 160)
	inner := box.Inset(max(2, size/8))
	fill(image.Rect(box.Min.X, box.Min.Y, box.Max.X, inner.Min.Y))
	fill(image.Rect(box.Min.X, inner.Max.Y, box.Max.X, box.Max.Y))
	fill(image.Rect(box.Min.X, box.Min.Y, inner.Min.X, box.Max.Y))
	fill(image.Rect(inner.Max.X, box.Min.Y, box.Max.X, box.Max.Y))

	typeface, err := labelFont(size)
	if err != nil {
		return err
	}
	size = typeface.Metrics().Ascent.Ceil()
	pen := font.Drawer{Dst: canvas, Src: image.White, Face: typeface}
	w, h := pen.MeasureString(text).Ceil()+size/2, size*4/3
	x, y := max(0, min(box.Min.X, canvas.Bounds().Dx()-w)), max(0, box.Min.Y-h)
	fill(image.Rect(x, y, x+w, y+h))
	pen.Dot = fixed.P(x+size/4, y+size)
	pen.DrawString(text)
	return nil
}
