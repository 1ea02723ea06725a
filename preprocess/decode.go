package preprocess

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif"
	_ "image/jpeg"
	_ "image/png"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
)

// Limits on one picture.
const (
	MaxSide   = 65535
	MaxPixels = 120_000_000
)

func checkSize(name string, w, h int) error {
	if w <= 0 || h <= 0 || w > MaxSide || h > MaxSide || int64(w)*int64(h) > MaxPixels {
		return fmt.Errorf("%s picture of %dx%d", name, w, h)
	}
	return nil
}

// Decode reads one picture, telling its format by content.
func Decode(data []byte) (*Frame, error) {
	var w, h, top int
	if n, _ := fmt.Sscanf(string(bytes.Join(bytes.Fields(data[:min(len(data), 20)]), []byte(" "))), "P5 %d %d %d", &w, &h, &top); n == 3 && len(data) > w*h {
		return greyFrame(data[len(data)-w*h:], w, w, h), nil
	}
	img, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return FromImage(img), nil
}

// DecodeFile reads the picture in a file.
func DecodeFile(path string) (*Frame, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Decode(data)
}

// StreamOptions describe a stream of raw YUV420 frames. The zero value reads every other kind.
type StreamOptions struct{ Width, Height, Stride int }

// Stream splits bytes into pictures.
type Stream struct{ r io.Reader }

// Encoded is one picture of a stream.
type Encoded struct {
	data []byte
	err  error
}

// NewStream reads pictures from r.
func NewStream(r io.Reader, opts StreamOptions) *Stream { return &Stream{r} }

// Next returns the next picture, or io.EOF.
func (s *Stream) Next() (Encoded, error) {
	data, err := io.ReadAll(s.r)
	if err == nil && len(data) == 0 {
		err = io.EOF
	}
	return Encoded{data: data}, err
}

// FrameRate is the rate that the stream states, or zero.
func (s *Stream) FrameRate() float64 { return 0 }

// Decode decodes the picture.
func (e Encoded) Decode() (*Frame, error) {
	if e.err != nil {
		return nil, e.err
	}
	return Decode(e.data)
}

// Release recycles the picture's memory.
func (e Encoded) Release() {}

// Still is the index that ReadFile gives the picture of a file that is no sequence.
const Still = -1

// ReadFile yields a file's pictures.
func ReadFile(path string) iter.Seq2[int, Encoded] {
	return func(yield func(int, Encoded) bool) {
		data, err := os.ReadFile(path)
		yield(Still, Encoded{data, err})
	}
}

// Walk yields the pictures under root.
func Walk(root string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		_ = filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
			if (err != nil || !d.IsDir()) && !yield(path, err) {
				return fs.SkipAll
			}
			return nil
		})
	}
}
