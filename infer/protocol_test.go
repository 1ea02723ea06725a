package infer_test

import (
	"flag"
	"image"
	"image/color"
	"slices"
	"testing"

	"github.com/disintegration/imaging"

	"facerec/infer"
)

var protocols = flag.Bool("protocols", false, "run the whole research sets, which takes minutes")

// TestProtocolOfSmallFaces pastes LFW's pictures, shrunk, into grey frames of 640x480.
func TestProtocolOfSmallFaces(t *testing.T) {
	if !*protocols {
		t.Skip("run `make door-protocols`")
	}
	const people, group, cellW, cellH = 200, 20, 128, 120
	l := newLooker(t)
	photos, large := l.pictures("lfw", people), l.head(l.pictures("caltech", 1)[0], 200)
	widths := make([]int, people)
	for i, photo := range photos {
		_, face := l.largest(photo)
		widths[i] = face.Box.Dx()
	}
	count := func(canvas image.Image, places ...image.Rectangle) int {
		_, faces := l.find(canvas, 0)
		return len(slices.DeleteFunc(places, func(place image.Rectangle) bool {
			return !slices.ContainsFunc(faces, func(f infer.Face) bool { return f.Box.In(place) })
		}))
	}
	for _, width := range []int{24, 32, 40, 48, 64} {
		behind, together := 0, 0
		for first := 0; first < people; first += group {
			crowd, places := imaging.New(640, 480, color.Gray{120}), []image.Rectangle{}
			for i := range group {
				small := imaging.Resize(photos[first+i], photos[first+i].Bounds().Dx()*width/widths[first+i], 0, imaging.Box)
				places = append(places, paste(crowd, imaging.CropCenter(small, cellW, cellH), image.Pt(i%5*cellW, i/5*cellH)))
				pair := imaging.New(640, 480, color.Gray{120})
				paste(pair, large, image.Pt(20, 40))
				behind += count(pair, paste(pair, small, image.Pt(380+3*i, 50+7*i)))
			}
			together += count(crowd, places...)
		}
		t.Logf("%d pixels, of %d: %d beside a large face, %d in groups of %d", width, people, behind, together, group)
		if together*100 < 98*people || width >= 64 && behind*100 < 98*people {
			t.Error("want 98% in groups, and from 64 pixels beside a large face")
		}
	}
}
