package preprocess

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"image"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// sample returns one of the encodings that testdata/pictures.py writes.
func sample(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "pictures", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func sampleNames(t testing.TB) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(filepath.Join("testdata", "pictures"))
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func pixelsOf(t testing.TB, data []byte) *image.RGBA {
	t.Helper()
	f, err := Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	return f.Image().(*image.RGBA)
}

// outcome is a checksum of a picture's pixels, or broken.
type outcome uint32

const broken outcome = 0

func outcomeOf(f *Frame, err error) outcome {
	if err != nil {
		return broken
	}
	img := f.Image().(*image.RGBA)
	return outcome(crc32.ChecksumIEEE(img.Pix)+uint32(img.Stride)) | 1
}

func streamOutcomes(t testing.TB, r io.Reader, opts StreamOptions) (all []outcome) {
	t.Helper()
	for s := NewStream(r, opts); ; {
		e, err := s.Next()
		if errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			return append(all, broken)
		}
		all = append(all, outcomeOf(e.Decode()))
		e.Release()
	}
}

// withSegments puts APP1 segments at the start of a JPEG.
func withSegments(jpeg []byte, bodies ...[]byte) []byte {
	out := bytes.Clone(jpeg[:2])
	for _, body := range bodies {
		out = append(binary.BigEndian.AppendUint16(append(out, 0xff, app1), uint16(len(body)+2)), body...)
	}
	return append(out, jpeg[2:]...)
}

// exif is a directory with an orientation alone.
func exif(order binary.AppendByteOrder, turn int) []byte {
	body := []byte(exifPrefix + "MM")
	if order == binary.LittleEndian {
		body = []byte(exifPrefix + "II")
	}
	body = order.AppendUint32(order.AppendUint16(body, 42), 8)
	body = order.AppendUint16(order.AppendUint16(order.AppendUint16(body, 1), 0x112), 3)
	return append(order.AppendUint16(order.AppendUint32(body, 1), uint16(turn)), make([]byte, 6)...)
}

var xmp = []byte("http://ns.adobe.com/xap/1.0/\x00<x:xmpmeta xmlns:x='adobe:ns:meta/'/>")

// withoutTables makes a JPEG as a webcam sends it.
func withoutTables(jpeg []byte) []byte {
	out, at := bytes.Clone(jpeg[:2]), 2
	for jpeg[at+1] != sos {
		end := at + 2 + int(binary.BigEndian.Uint16(jpeg[at+2:]))
		if jpeg[at+1] != dht {
			out = append(out, jpeg[at:end]...)
		}
		at = end
	}
	return append(out, jpeg[at:]...)
}

func box(kind string, body []byte) []byte {
	return slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(len(body)+8)), []byte(kind), body)
}

// motionPhoto appends a video, whose frames are themselves JPEGs.
func motionPhoto(jpeg []byte) []byte {
	return slices.Concat(withSegments(jpeg, xmp), box("ftyp", []byte("mp42\x00\x00\x00\x00isom")), box("mdat", slices.Concat(jpeg, jpeg)), box("moov", noiseBytes(1, 99)))
}

var heic = slices.Concat(box("ftyp", []byte("heic\x00\x00\x00\x00mif1heic")), box("meta", make([]byte, 40)), box("mdat", noiseBytes(2, 300)))

func y4m(header string, frames ...[]byte) []byte {
	out := []byte("YUV4MPEG2 " + header + "\n")
	for _, frame := range frames {
		out = append(append(out, "FRAME\n"...), frame...)
	}
	return out
}
