package infer_test

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/color/palette"
	"image/draw"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/disintegration/imaging"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/internal/testenv"
	"facerec/internal/testenv/doormodel"
	"facerec/preprocess"
)

// looker wraps a session of the door model for tests.
type looker struct {
	testing.TB
	*infer.Session
}

func newLooker(t testing.TB) looker { return looker{t, doormodel.Open(t).NewSession()} }

func (l looker) check(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// pictures returns the first picture in each of the first n folders of a research set.
func (l looker) pictures(set string, n int) (all []image.Image) {
	folders, err := filepath.Glob(filepath.Join(testenv.Shared(l, "data/"+set), "*"))
	l.check(err)
	for _, folder := range folders[:n] {
		paths, err := filepath.Glob(filepath.Join(folder, "*"))
		l.check(err)
		frame, err := preprocess.DecodeFile(paths[0])
		l.check(err)
		all = append(all, frame.Image())
	}
	return all
}

func (l looker) find(picture image.Image, minFace int) (*preprocess.Frame, []infer.Face) {
	frame := preprocess.FromImage(picture)
	faces, err := l.Find(frame, minFace)
	l.check(err)
	return frame, slices.Clone(faces)
}

func (l looker) largest(picture image.Image) (*preprocess.Frame, infer.Face) {
	l.Helper()
	frame, faces := l.find(picture, 0)
	if len(faces) == 0 {
		l.Fatalf("no face in a picture of %v", picture.Bounds().Size())
	}
	return frame, faces[0]
}

func (l looker) embedding(frame *preprocess.Frame, face infer.Face) []float32 {
	embedding, err := l.Embed(frame, face)
	l.check(err)
	return slices.Clone(embedding)
}

// head returns the largest face with some room around it, at a size that makes the face so wide.
func (l looker) head(picture image.Image, width int) image.Image {
	_, face := l.largest(picture)
	cut := imaging.Crop(picture, face.Box.Inset(-face.Box.Dx()/5))
	return imaging.Resize(cut, cut.Rect.Dx()*width/face.Box.Dx(), 0, imaging.Linear)
}

func paste(canvas draw.Image, picture image.Image, at image.Point) image.Rectangle {
	place := picture.Bounds().Add(at)
	draw.Draw(canvas, place, picture, image.Point{}, draw.Src)
	return place
}

func TestOnePersonIsFoundInEveryFraming(t *testing.T) {
	l := newLooker(t)
	photo := l.pictures("caltech", 1)[0]
	frame, face := l.largest(photo)
	want := l.embedding(frame, face)
	tight := imaging.Crop(photo, face.Box)
	for name, picture := range map[string]image.Image{
		"a tight crop":          tight,
		"a crop into the face":  imaging.Crop(photo, face.Box.Inset(face.Box.Dx()/12)),
		"a thumbnail":           imaging.Resize(tight, 48, 0, imaging.Box),
		"a selfie of 12 MP":     imaging.Fill(l.head(photo, 250), 3000, 4000, imaging.Center, imaging.Linear),
		"a frame that it fills": imaging.Fill(tight, 640, 480, imaging.Center, imaging.Linear),
		"a tilt":                imaging.Rotate(photo, 30, color.Black),
		"a steep tilt":          imaging.Rotate(photo, -45, color.Black),
		"a quarter turn":        imaging.Rotate90(photo),
		"a half turn":           imaging.Rotate180(photo),
		"three quarters":        imaging.Rotate270(photo),
		"a panorama":            imaging.Paste(imaging.New(6000, 400, color.White), l.head(photo, 200), image.Pt(2900, 0)),
	} {
		frame, faces := l.find(picture, 0)
		if len(faces) != 1 {
			t.Errorf("%s: found %v", name, faces)
		} else if cosine := kernel.Dot(l.embedding(frame, faces[0]), want); cosine < 0.7 {
			t.Errorf("%s: the cosine with the original is %v", name, cosine)
		}
	}
}

func TestPhonePhotosAndPixelFormatsGiveTheSameFace(t *testing.T) {
	l := newLooker(t)
	photo := l.pictures("lfw", 1)[0]
	frame, face := l.largest(photo)
	want, files := l.embedding(frame, face), map[string][]byte{}
	// Each is what a camera stores under that EXIF orientation.
	for i, stored := range []func(image.Image) *image.NRGBA{
		imaging.Clone, imaging.FlipH, imaging.Rotate180, imaging.FlipV, imaging.Transpose, imaging.Rotate90, imaging.Transverse, imaging.Rotate270,
	} {
		var file bytes.Buffer
		l.check(jpeg.Encode(&file, stored(photo), &jpeg.Options{Quality: 95}))
		exif := fmt.Appendf(nil, "\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00%c\x00\x00\x00\x00\x00\x00", i+1)
		files[fmt.Sprint("orientation ", i+1)] = slices.Insert(file.Bytes(), 2, exif...)
	}
	for name, canvas := range map[string]draw.Image{
		"16 bits": image.NewRGBA64(photo.Bounds()), "grey": image.NewGray(photo.Bounds()), "palette": image.NewPaletted(photo.Bounds(), palette.Plan9),
	} {
		var file bytes.Buffer
		draw.FloydSteinberg.Draw(canvas, canvas.Bounds(), photo, image.Point{})
		l.check(png.Encode(&file, canvas))
		files[name] = file.Bytes()
	}
	for name, file := range files {
		path := filepath.Join(t.TempDir(), "photo")
		l.check(os.WriteFile(path, file, 0o600))
		frame, err := preprocess.DecodeFile(path)
		l.check(err)
		faces, err := l.Find(frame, 0)
		if err != nil || len(faces) == 0 || !faces[0].Box.In(face.Box.Inset(-5)) || faces[0].Landmarks[0].Y > faces[0].Landmarks[3].Y {
			t.Errorf("%s: got %v, %v", name, faces, err)
		} else if cosine := kernel.Dot(l.embedding(frame, faces[0]), want); cosine < 0.75 {
			t.Errorf("%s: the cosine with the original is %v", name, cosine)
		}
	}
}

func TestALargeFaceHidesNoSmallOnes(t *testing.T) {
	l := newLooker(t)
	photos := l.pictures("caltech", 5)
	canvas := imaging.New(4000, 3000, color.Gray{120})
	places := []image.Rectangle{paste(canvas, l.head(photos[0], 1100), image.Pt(1200, 900))}
	for i := range 19 {
		places = append(places, paste(canvas, l.head(photos[1+i%4], 60+4*i), image.Pt(20+205*i, 100+i%3*250)))
	}
	_, faces := l.find(canvas, 0)
	if len(faces) != len(places) || !faces[0].Box.In(places[0]) {
		t.Errorf("found %d faces of %d, or not the largest first: %v", len(faces), len(places), faces)
	}
	for _, place := range places {
		if !slices.ContainsFunc(faces, func(f infer.Face) bool { return f.Box.In(place) }) {
			t.Errorf("the face in %v is missed", place)
		}
	}
	if _, faces := l.find(canvas, 200); len(faces) != 1 {
		t.Errorf("%d faces are at least 200 pixels wide", len(faces))
	}
}

func TestTheSmallestFacesOfACameraFrameAreFound(t *testing.T) {
	l := newLooker(t)
	var small []image.Image
	for _, photo := range l.pictures("lfw", 8) {
		_, face := l.largest(photo)
		small = append(small, imaging.Resize(photo, photo.Bounds().Dx()*44/face.Box.Dx(), 0, imaging.Box))
	}
	large, group := l.head(l.pictures("caltech", 1)[0], 200), imaging.New(640, 480, color.Gray{120})
	for i := range 40 {
		paste(group, imaging.CropCenter(small[i%len(small)], 80, 96), image.Pt(i%8*80, i/8*96))
	}
	if _, faces := l.find(group, 0); len(faces) != 40 {
		t.Errorf("found %d faces in a group of 40", len(faces))
	}
	missed := 0
	for i, head := range small {
		canvas := imaging.New(640, 480, color.Gray{120})
		paste(canvas, large, image.Pt(20, 40))
		paste(canvas, head, image.Pt(400+13*i, 50+41*i))
		if _, faces := l.find(canvas, 0); len(faces) != 2 {
			missed++
		}
		if _, faces := l.find(canvas, 20); len(faces) != 2 {
			t.Errorf("person %d behind another, with a lower minimum: found %v", i, faces)
		}
	}
	if missed > 1 {
		t.Errorf("%d of %d people behind another are missed", missed, len(small))
	}
}

func TestMinFaceReachesBelowTheDefault(t *testing.T) {
	l := newLooker(t)
	canvas := imaging.New(1600, 1200, color.Gray{120})
	photos := l.pictures("caltech", 2)
	paste(canvas, l.head(photos[0], 300), image.Pt(100, 100))
	place := paste(canvas, l.head(photos[1], 16), image.Pt(1000, 700))
	if _, faces := l.find(canvas, 12); len(faces) != 2 || !faces[1].Box.Overlaps(place) {
		t.Errorf("found %v", faces)
	}
}

func TestWhatIsNoFaceGivesNone(t *testing.T) {
	l := newLooker(t)
	noise, random := image.NewNRGBA(image.Rect(0, 0, 320, 240)), rand.New(rand.NewPCG(1, 2))
	for i := range noise.Pix {
		noise.Pix[i] = byte(random.Uint32())
	}
	skin := color.RGBA{224, 172, 140, 255}
	for i, picture := range append(l.pictures("kth-tips", 10), noise, imaging.New(640, 480, skin), imaging.New(1, 1, skin), imaging.New(1, 5000, skin)) {
		if _, faces := l.find(picture, 0); len(faces) > 0 {
			t.Errorf("picture %d: found %v", i, faces)
		}
	}
}

func TestPoorFacesAreToldByTheirFlaw(t *testing.T) {
	l := newLooker(t)
	head := l.head(l.pictures("caltech", 1)[0], 100)
	noisy := func(picture image.Image) image.Image {
		random, clone := rand.New(rand.NewPCG(1, 2)), imaging.Clone(picture)
		for i, v := range clone.Pix {
			if i%4 != 3 {
				clone.Pix[i] = byte(min(max(float64(v)+10*random.NormFloat64(), 0), 255))
			}
		}
		return clone
	}
	dim := func(c color.NRGBA) color.NRGBA { return color.NRGBA{c.R / 11, c.G / 11, c.B / 11, 255} }
	profile, err := preprocess.DecodeFile(testenv.Shared(t, "data/lfw/Jacques_Chirac/Jacques_Chirac_0006.jpg"))
	l.check(err)
	for i, c := range []struct {
		flaw    string
		picture image.Image
	}{
		{"", head},
		{"", noisy(head)},
		{"small", l.head(head, 20)},
		{"blurred", imaging.Blur(head, 4)},
		{"blurred", noisy(imaging.Blur(head, 4))},
		{"dark", imaging.AdjustFunc(head, dim)},
		{"profile", profile.Image()},
	} {
		err := l.Quality(l.largest(c.picture)).Err()
		if (err == nil) != (c.flaw == "") || err != nil && !strings.Contains(err.Error(), c.flaw) {
			t.Errorf("case %d: got %v, want %q", i, err, c.flaw)
		}
	}
}

func TestPrintsAreNotLive(t *testing.T) {
	l := newLooker(t)
	for _, set := range []string{"live", "print"} {
		for i, picture := range l.pictures("nuaa/"+set, 5) {
			live, err := l.Liveness(l.largest(picture))
			if err != nil || (live >= infer.LiveThreshold) != (set == "live") {
				t.Errorf("%s %d: liveness %v, %v", set, i, live, err)
			}
		}
	}
}

func TestAFrameAllocatesNothing(t *testing.T) {
	l := newLooker(t)
	frame := preprocess.FromImage(l.pictures("nuaa/live", 1)[0])
	recognise := func() {
		faces, err := l.Find(frame, 0)
		if err == nil {
			_, err = l.Embed(frame, faces[0])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	recognise() // weights are packed for good on their second use
	if n := testing.AllocsPerRun(5, recognise); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestFramesOfAnySizeTakeNoMoreMemory(t *testing.T) {
	l := newLooker(t)
	heldAfter := func(from, to int) uint64 {
		for i := from; i < to; i++ {
			l.find(imaging.New(700-5*i, 700-3*i, color.Gray{120}), 0)
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // empties the pools
		runtime.ReadMemStats(&stats)
		runtime.KeepAlive(l)
		return stats.HeapAlloc
	}
	if before, after := heldAfter(0, 2), heldAfter(2, 50); after > before+1<<18 {
		t.Errorf("the heap grew from %d to %d bytes", before, after)
	}
}

func BenchmarkFace(b *testing.B) {
	l := newLooker(b)
	frame, err := preprocess.DecodeFile(testenv.Shared(b, "data/nuaa/live/01/0001_00_00_01_123.jpg"))
	l.check(err)
	faces, err := l.Find(frame, 0)
	l.check(err)
	face := faces[0]
	for _, step := range []struct {
		name string
		run  func() error
	}{
		{"find", func() error { _, err := l.Find(frame, 0); return err }},
		{"align", func() error { _, err := l.Input(frame, face); return err }},
		{"embed", func() error { _, err := l.Embed(frame, face); return err }},
		{"liveness", func() error { _, err := l.Liveness(frame, face); return err }},
	} {
		b.Run(step.name, func(b *testing.B) {
			for b.Loop() {
				l.check(step.run())
			}
		})
	}
}
