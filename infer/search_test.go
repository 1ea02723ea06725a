package infer

import (
	"image"
	"image/draw"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"facerec/infer/network"
	"facerec/preprocess"
)

// squareFinder stands in for the detector, so that the search is tested without trained weights.
// To it, a white square of 10 to largestFace pixels is a face.
type squareFinder struct{ pixels int }

func (f *squareFinder) Run(planes []float32, h, w int) ([][]float32, error) {
	f.pixels += h * w
	var out [][]float32
	for _, perCell := range []int{1, 1, 4, 10} {
		for _, stride := range detectorStrides {
			out = append(out, make([]float32, perCell*(h/stride)*(w/stride)))
		}
	}
	red := slices.Clone(planes[:h*w])
	for start := range red {
		if red[start] <= 0 {
			continue
		}
		centre, area := takeBlob(red, w, start)
		side := math.Sqrt(area)
		if side < 10 || side > largestFace {
			continue
		}
		corner := complex(math.Floor(real(centre)/8), math.Floor(imag(centre)/8))
		cell := int(imag(corner))*(w/8) + int(real(corner))
		put := func(dst []float32, z complex128) {
			dst[0], dst[1] = float32(real(z/8-corner)), float32(imag(z/8-corner))
		}
		out[0][cell], out[3][cell] = 0.95, 0.95
		put(out[6][4*cell:], centre)
		out[6][4*cell+2], out[6][4*cell+3] = float32(math.Log(side/8)), float32(math.Log(side/8))
		for k, z := range squareLandmarks(centre, side) {
			put(out[9][10*cell+2*k:], z)
		}
	}
	return out, nil
}

// takeBlob erases the lit pixels that touch one, and weighs them.
func takeBlob(plane []float32, w, start int) (centre complex128, area float64) {
	for queue := []int{start}; len(queue) > 0; {
		i := queue[len(queue)-1]
		if queue = queue[:len(queue)-1]; i >= 0 && i < len(plane) && plane[i] > 0 {
			share := float64(plane[i]) / 255
			centre, area, plane[i] = centre+complex(share*float64(i%w), share*float64(i/w)), area+share, 0
			queue = append(queue, i-w, i+w, i-min(1, i%w), i+min(1, w-1-i%w))
		}
	}
	return centre / complex(area, 0), area
}

func squareLandmarks(centre complex128, side float64) [5]complex128 {
	landmarks := [5]complex128{-0.18 - 0.1i, 0.18 - 0.1i, 0.1i, -0.15 + 0.3i, 0.15 + 0.3i}
	for i, z := range landmarks {
		landmarks[i] = centre + z*complex(side, 0)
	}
	return landmarks
}

func square(x, y, side int) image.Rectangle { return image.Rect(x, y, x+side, y+side) }

// findSquares returns the faces, and the number of pixels that the search showed the detector.
func findSquares(t *testing.T, size image.Point, minFace int, squares ...image.Rectangle) ([]Face, int) {
	t.Helper()
	canvas, scanner := image.NewGray(image.Rectangle{Max: size}), new(squareFinder)
	for _, r := range squares {
		draw.Draw(canvas, r, image.White, image.Point{}, draw.Src)
	}
	session := (&Model{faces: &faceNets{detector: new(network.Network)}}).NewSession()
	session.faces.scanner, session.faces.closeUp = scanner, new(squareFinder)
	faces, err := session.Find(preprocess.FromImage(canvas), minFace)
	if err != nil {
		t.Fatal(err)
	}
	return faces, scanner.pixels
}

func TestTheSearchPlacesEachFaceOnceAndTheLargestFirst(t *testing.T) {
	var crossingTiles []image.Rectangle
	for i := range 12 {
		crossingTiles = append(crossingTiles, square(50+200*i, 30+130*i, 80-4*i))
	}
	for name, c := range map[string]struct {
		size    image.Point
		squares []image.Rectangle
	}{
		"a visitor":         {image.Pt(640, 480), []image.Rectangle{square(211, 97, 180)}},
		"somebody behind":   {image.Pt(640, 480), []image.Rectangle{square(30, 60, 250), square(571, 33, 40)}},
		"a lone small face": {image.Pt(640, 480), []image.Rectangle{square(300, 200, 20)}},
		"a crowd's smallest": {image.Pt(640, 480), []image.Rectangle{
			square(20, 20, 70), square(200, 20, 60), square(400, 20, 50), square(300, 300, 20)}},
		"a thumbnail": {image.Pt(60, 50), []image.Rectangle{square(12, 8, 30)}},
		"a selfie":    {image.Pt(1500, 2000), []image.Rectangle{square(100, 300, 1300)}},
		"many tiles":  {image.Pt(2400, 1600), crossingTiles},
	} {
		faces, _ := findSquares(t, c.size, 0, c.squares...)
		if len(faces) != len(c.squares) {
			t.Errorf("%s: found %v", name, faces)
			continue
		}
		for i, want := range c.squares {
			if slack := 1 + want.Dx()/50; !faces[i].Box.In(want.Inset(-slack)) || !want.Inset(slack).In(faces[i].Box) {
				t.Errorf("%s: got %v, want %v", name, faces[i].Box, want)
			}
			side := float64(want.Dx())
			for k, z := range squareLandmarks(complex(float64(want.Min.X)+(side-1)/2, float64(want.Min.Y)+(side-1)/2), side) {
				if got := faces[i].Landmarks[k]; cmplx.Abs(got.complex()-z) > 0.01*side {
					t.Errorf("%s: landmark %d is at %v, want %v", name, k, got, z)
				}
			}
		}
	}
}

func TestMinFaceBoundsTheSearch(t *testing.T) {
	vga, squares := image.Pt(640, 480), []image.Rectangle{square(30, 60, 200), square(400, 100, 50), square(500, 300, 14)}
	lastWork := 0
	for i, minFace := range []int{100, 0, 12} {
		faces, work := findSquares(t, vga, minFace, squares...)
		if len(faces) != i+1 || work <= lastWork {
			t.Errorf("from %d pixels: %d faces, for a search of %d pixels", minFace, len(faces), work)
		}
		lastWork = work
	}
	if _, work := findSquares(t, vga, 0, square(20, 20, 100), square(220, 20, 100), square(420, 20, 100)); work != 224*160 {
		t.Errorf("three near faces take a search of %d pixels", work)
	}
}
