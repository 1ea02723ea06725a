package preprocess

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// streamable returns every sample that can share a stream, and some that cameras make.
func streamable(t *testing.T) map[string][]byte {
	jpeg := sample(t, "baseline.jpg")
	all := map[string][]byte{
		"webcam":    withoutTables(jpeg),
		"thumbnail": withSegments(jpeg, slices.Concat(exif(binary.BigEndian, 6), sample(t, "grey.jpg"))),
		"motion":    motionPhoto(jpeg),
		"text PGM":  []byte("P2\n#\n3 2\n9\n1 2 3\n4 5 6\n"),
		"RLE BMP":   runLengthBMP(3, 30, strings.Repeat("\x02\x01\x01\x00\x00\x00", 30)),
	}
	for _, name := range sampleNames(t) {
		if !strings.HasSuffix(name, ".tiff") {
			all[name] = sample(t, name)
		}
	}
	return all
}

// expectStream reads a stream in one piece, and one byte at a time.
func expectStream(t *testing.T, what string, data []byte, want ...outcome) {
	t.Helper()
	for _, r := range []io.Reader{iotest.DataErrReader(bytes.NewReader(data)), iotest.OneByteReader(bytes.NewReader(data))} {
		if got := streamOutcomes(t, r, StreamOptions{}); !slices.Equal(got, want) {
			t.Errorf("%s, through %T: got %x, want %x", what, r, got, want)
		}
	}
}

func TestMixedFormatsWithPadding(t *testing.T) {
	for _, padding := range []string{"", "\n", "\r\n", "\xff\xff\xff", string(make([]byte, 1000)), "\r\n--frame\r\nContent-Type: image/jpeg\r\nContent-Length: 1\r\n\r\n"} {
		var data []byte
		var want []outcome
		pictures := streamable(t)
		for _, name := range slices.Sorted(maps.Keys(pictures)) {
			data, want = slices.Concat(data, []byte(padding), pictures[name]), append(want, outcomeOf(Decode(pictures[name])))
		}
		if slices.Contains(want, broken) {
			t.Fatal("a sample is broken")
		}
		expectStream(t, fmt.Sprintf("padding %.12q", padding), append(data, padding...), want...)
	}
}

func TestReadingRecoversAfterABrokenFrame(t *testing.T) {
	for name, data := range streamable(t) {
		if name == "motion" || name == "stereo.mpo" { // Their first halves hold a whole picture.
			continue
		}
		good := outcomeOf(Decode(data))
		for _, share := range []int{3, 5, 8} {
			want := []outcome{good, broken, good, good}
			if name == "thumbnail" && share == 3 { // The cut breaks the thumbnail too.
				want = slices.Insert(want, 1, broken)
			}
			expectStream(t, fmt.Sprintf("%d0%% of %s", share, name), slices.Concat(data, data[:len(data)*share/10], data, data), want...)
		}
		expectStream(t, "a last half of "+name, slices.Concat(data, data[:len(data)/2]), good, broken)
	}
	jpeg := sample(t, "baseline.jpg")
	good := outcomeOf(Decode(jpeg))
	for name, junk := range map[string][]byte{"noise": noiseBytes(1, 5000), "text": []byte("hello\n"), "HEIC": heic, "a frame's end": jpeg[len(jpeg)-99:]} {
		expectStream(t, name, slices.Concat(junk, jpeg, junk, jpeg), broken, good, broken, good)
	}
}

func TestPixelsDoNotPassForASignature(t *testing.T) {
	for _, lookalike := range []string{"\xff\xd8\xff\xe5\x00\x20", "\xff\xd8\xff\xdb\x01\x00", "BMabcdefghij\x00\x00\x28\x00\x00\x00"} {
		data := slices.Concat([]byte("P5 30 30 255\n"+lookalike), make([]byte, 900-len(lookalike)))
		expectStream(t, lookalike, slices.Concat(data, data), outcomeOf(Decode(data)), outcomeOf(Decode(data)))
	}
}

// Pictures this large change hands without a copy, and must not share memory with those after them.
func TestLargePicturesStayWhole(t *testing.T) {
	var data []byte
	var want, got []outcome
	for i := range 4 {
		picture := append([]byte("P5 600 500 255\n"), noiseBytes(i, 600*500)...)
		data, want = append(data, picture...), append(want, outcomeOf(Decode(picture)))
	}
	var held []Encoded
	for _, e := range ReadFile(written(t, data)) {
		held = append(held, e)
	}
	for _, e := range held {
		got = append(got, outcomeOf(e.Decode()))
	}
	if recycled := streamOutcomes(t, bytes.NewReader(data), StreamOptions{}); !slices.Equal(got, want) || !slices.Equal(recycled, want) {
		t.Errorf("got %x and %x, want %x", got, recycled, want)
	}
}

func TestATIFFStandsAlone(t *testing.T) {
	tiff, png := sample(t, "lzw.tiff"), sample(t, "rgb.png")
	expectStream(t, "alone", tiff, outcomeOf(Decode(tiff)))
	expectStream(t, "between others", slices.Concat(png, tiff, png), outcomeOf(Decode(png)), broken, outcomeOf(Decode(png)))
}

// camera gives what it holds, and fails the test if it is asked for more.
type camera struct {
	t *testing.T
	bytes.Buffer
}

func (c *camera) Read(p []byte) (int, error) {
	if c.Len() == 0 {
		c.t.Fatal("waited for the next picture")
	}
	return c.Buffer.Read(p)
}

func TestAPictureDoesNotWaitForTheNext(t *testing.T) {
	frames := streamable(t)
	frames["Y4M"] = y4m("W2 H2", []byte("abcdef"))
	for name, data := range frames {
		t.Run(name, func(t *testing.T) {
			source := &camera{t: t}
			s := NewStream(source, StreamOptions{})
			for range 3 {
				source.Write(data)
				if e, err := s.Next(); err != nil || outcomeOf(e.Decode()) == broken {
					t.Fatal("no picture:", err)
				}
			}
		})
	}
}

func TestVideoFrames(t *testing.T) {
	first, second := noiseBytes(1, 5*3+2*3*2), noiseBytes(2, 5*3+2*3*2) // Chroma sizes round up.
	frame := func(data []byte, limited bool) outcome { return outcomeOf(FromYUV420(data, 5, 3, 0, limited)) }
	expectStream(t, "Y4M", y4m("W5 H3 F30:1 Ip A1:1 C420jpeg", first, second), frame(first, true), frame(second, true))
	expectStream(t, "full range", y4m("W5 H3 XCOLORRANGE=FULL", first), frame(first, false))
	expectStream(t, "a short last frame", y4m("W5 H3", first, second[:9]), frame(first, true), broken)
	expectStream(t, "10 bits", y4m("W5 H3 C420p10", first), broken)
	expectStream(t, "grey", y4m("W5 H3 Cmono", first[:15]), outcomeOf(greyFrame(first, 5, 5, 3), nil))
	for space, size := range map[string]int{"444": 45, "422": 33} {
		flat := bytes.Repeat([]byte{99}, size)
		expectStream(t, space, y4m("W5 H3 C"+space, flat, flat), frame(flat, true), frame(flat, true))
	}

	got := streamOutcomes(t, iotest.HalfReader(bytes.NewReader(slices.Concat(first, second, first[:4]))), StreamOptions{Width: 5, Height: 3})
	if want := []outcome{frame(first, false), frame(second, false), broken}; !slices.Equal(got, want) {
		t.Errorf("raw frames give %x, want %x", got, want)
	}
	s := NewStream(bytes.NewReader(y4m("W5 H3 F30000:1200", first)), StreamOptions{})
	if _, err := s.Next(); err != nil || s.FrameRate() != 25 {
		t.Errorf("the rate is %v: %v", s.FrameRate(), err)
	}
}
