package preprocess

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/jpeg"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func runLengthBMP(w, h int, runs string) []byte {
	const start = bmpFileHeader + 40 + 8
	out := []byte("BM")
	for _, field := range []int{start + len(runs), 0, start, 40, w, h, 8<<16 | 1, bmpRLE8, len(runs), 0, 0, 2, 0, 0, 0xffffff} {
		out = binary.LittleEndian.AppendUint32(out, uint32(field))
	}
	return append(out, runs...)
}

func jpegClaiming(data []byte, frame byte, side int) []byte {
	data = bytes.Clone(data)
	size := data[bytes.Index(data, []byte{0xff, frame})+5:]
	binary.BigEndian.PutUint32(size, uint32(side<<16|side))
	return data
}

// claims are small files of each format whose headers say that they are side by side pixels.
func claims(t *testing.T, side int) map[string][]byte {
	png := sample(t, "rgb.png")
	binary.BigEndian.PutUint64(png[16:], uint64(side)<<32|uint64(side))
	binary.BigEndian.PutUint32(png[29:], crc32.ChecksumIEEE(png[12:29]))
	gif := sample(t, "animated.gif")
	binary.LittleEndian.PutUint32(gif[6:], uint32(side<<16|side))
	bmp := sample(t, "rgb.bmp")
	binary.LittleEndian.PutUint64(bmp[18:], uint64(side)<<32|uint64(side))
	webp, last := sample(t, "lossless.webp"), min(side, 1<<14)-1
	binary.LittleEndian.PutUint32(webp[21:], uint32(last<<14|last))
	tiff := sample(t, "turned.tiff")
	for _, entry := range []int{0, 12} { // Width and height come first.
		binary.LittleEndian.PutUint16(firstDirectory(tiff).entries[entry+8:], uint16(side))
	}
	return map[string][]byte{
		"JPEG":             jpegClaiming(sample(t, "baseline.jpg"), sof0, side),
		"progressive JPEG": jpegClaiming(sample(t, "progressive.jpg"), sof2, side),
		"PNG":              png, "GIF": gif, "BMP": bmp, "WebP": webp, "TIFF": tiff,
		"run-length BMP": runLengthBMP(side, side, "\x00\x01"),
		"PNM":            fmt.Appendf(nil, "P6 %d %[1]d 255\nabc", side),
		"text PNM":       fmt.Appendf(nil, "P3 %d %[1]d 255\n1 2 3", side),
		"Y4M":            y4m(fmt.Sprintf("W%d H%[1]d", side), []byte("abc")),
	}
}

func allocated(run func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestHugeClaimsAreRefusedBeforeAllocating(t *testing.T) {
	for _, side := range []int{10_000, 65_535} { // within the limit, and past it
		for name, data := range claims(t, side) {
			var err error
			var streamed []outcome
			used := allocated(func() {
				_, err = Decode(data)
				streamed = streamOutcomes(t, bytes.NewReader(data), StreamOptions{})
			})
			format := name[strings.LastIndex(name, " ")+1:]
			if err == nil || !strings.Contains(err.Error(), format) || !slices.Equal(streamed, []outcome{broken}) || used > 16<<20 {
				t.Errorf("%s of %d a side: %v; a stream gives %v; %d bytes allocated", name, side, err, streamed, used)
			}
		}
	}
}

// A progressive JPEG takes 4 bytes a coefficient, and its later scans say nothing about its size.
func TestDetailDoesNotExcuseAClaim(t *testing.T) {
	data := jpegClaiming(sample(t, "progressive.jpg"), sof2, 10_000)
	data = slices.Concat(data[:len(data)-2], make([]byte, 300_000), []byte{0xff, eoi})
	var err error
	if used := allocated(func() { _, err = Decode(data) }); err == nil || used > 16<<20 {
		t.Errorf("%v, with %d bytes allocated", err, used)
	}
}

func TestBlankPicturesAreNoFalseClaims(t *testing.T) {
	var data bytes.Buffer
	if err := jpeg.Encode(&data, image.NewGray(image.Rect(0, 0, 800, 600)), &jpeg.Options{Quality: 1}); err != nil {
		t.Fatal(err)
	}
	for _, data := range [][]byte{data.Bytes(), sample(t, "blank.jpg"), sample(t, "blank-progressive.jpg"), runLengthBMP(4000, 3000, "\x00\x01")} {
		if _, err := Decode(data); err != nil {
			t.Error(err)
		}
	}
}

func TestALargeFileIsHeldOnce(t *testing.T) {
	const side = 2000
	path := written(t, append(fmt.Appendf(nil, "P5 %d %[1]d 255\n", side), make([]byte, side*side)...))
	var err error
	if used := allocated(func() { _, err = DecodeFile(path) }); err != nil || used > side*side*3/2 {
		t.Errorf("%v, with %d bytes allocated", err, used)
	}
}

func TestLongStreamsTakeNoMoreMemory(t *testing.T) {
	var frames []io.Reader
	for i := range 2000 {
		frames = append(frames, bytes.NewReader(append(fmt.Appendf(nil, "P5 %d 50 255\n", 1+i%97), make([]byte, 50*(1+i%97))...)))
	}
	s, count := NewStream(io.MultiReader(frames...), StreamOptions{}), 0
	for e, err := s.Next(); err == nil; e, err = s.Next() {
		e.Release()
		count++
	}
	if held := cap(s.w.memory); count != len(frames) || held > 2*readBytes {
		t.Errorf("%d frames, %d bytes held", count, held)
	}
}
