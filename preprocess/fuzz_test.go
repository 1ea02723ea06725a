package preprocess

import (
	"bytes"
	"encoding/binary"
	"errors"
	"image"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"facerec/internal/hint"
)

func FuzzDecode(f *testing.F) {
	for _, name := range sampleNames(f) {
		f.Add(sample(f, name))
	}
	jpeg := sample(f, "baseline.jpg")
	f.Add(withSegments(withoutTables(jpeg), xmp, exif(binary.BigEndian, 7)))
	f.Add([]byte("P2 2 1 # note\n9 3 4\n"))
	f.Add(runLengthBMP(2, 2, "\x02\x01\x00\x00\x00\x02\x01\x00\x01\x01\x00\x01"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if c, _, _ := image.DecodeConfig(bytes.NewReader(data)); c.Width*c.Height > 1<<18 && plausible(int64(c.Width)*int64(c.Height), data) {
			t.Skip("a large blank picture may be valid, and takes the time of thousands of small ones")
		}
		frame, err := Decode(data)
		if errors.Is(err, errDecoderFault) || err != nil && hint.Of(err) == "" {
			t.Fatal(err)
		} else if err != nil {
			return
		}
		p := NewPlanes(3, 9, 9)
		frame.ResizeTo(p)
		comparePlanes(t, "resize", p, 127.51, func(_, _, _ int) float64 { return 127.5 })
		frame.WarpTo(p, Affine{2, 1, -3, -1, 2, 5})
		frame.Colour()
	})
}

// FuzzStream checks that a stream ends, and gives no more pictures' bytes than it was given.
func FuzzStream(f *testing.F) {
	for _, name := range sampleNames(f) {
		data := sample(f, name)
		f.Add(slices.Concat(data[:len(data)/2], data, []byte("P5 1 1 255\nx")))
	}
	jpeg := sample(f, "grey.jpg")
	f.Add(slices.Concat(motionPhoto(jpeg), heic, jpeg))
	f.Add(slices.Concat([]byte("--b\r\nContent-Type: image/jpeg\r\n\r\n"), jpeg, []byte("\r\n--b--")))
	f.Add(y4m("W2 H2 F30:1 C420", []byte("abcdef"), []byte("ghi"), []byte("jklmno")))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, r := range []io.Reader{bytes.NewReader(data), iotest.OneByteReader(bytes.NewReader(data))} {
			s, left := NewStream(r, StreamOptions{}), len(data)
			for e, err := s.Next(); err == nil; e, err = s.Next() {
				if left--; e.buffer != nil {
					left -= len(e.buffer.data) - 1
				}
				if left < 0 {
					t.Fatal("more came out than went in")
				}
				e.Release()
			}
		}
	})
}
