package infer

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"facerec/infer/network"
	"facerec/modelfmt"
	"facerec/preprocess"
)

// The detector is YuNet (Wu, Peng and Yu, 2023) or has its outputs: for each of these strides a grid
// of cells, each with two scores, a box and five landmarks.
var detectorStrides = [3]int{8, 16, 32}

// detectorMultiple divides the sides of every picture that the detector takes.
const detectorMultiple = 32

// detector is a runner of that network.
type detector interface {
	Run(planes []float32, h, w int) ([][]float32, error)
}

func loadDetector(stage *modelfmt.Stage) (*network.Network, error) {
	net, err := loadColourNetwork(stage)
	if err != nil {
		return nil, err
	}
	sizes, err := net.OutputSizes(closeUpSide, closeUpSide)
	if err == nil && !fitsDetector(len(sizes), func(i int) int { return sizes[i] }, closeUpSide, closeUpSide) {
		err = errNoDetector
	}
	return net, err
}

var errNoDetector = errors.New("its outputs are not those of a face detector")

func fitsDetector(outputs int, size func(i int) int, h, w int) bool {
	perCell := [4]int{1, 1, 4, 10}
	if outputs != len(perCell)*len(detectorStrides) {
		return false
	}
	for i := range outputs {
		if stride := detectorStrides[i%3]; size(i) != perCell[i/3]*(h/stride)*(w/stride) {
			return false
		}
	}
	return true
}

// detection is a face whose box, of w by h around centre, may reach outside the picture.
type detection struct {
	score, w, h float32
	centre      Point
	landmarks   [5]Point
	// shown is its width in the picture that the detector saw, and hadRoom whether a scan saw all round it.
	shown   float32
	hadRoom bool
}

func (d *detection) area() float32 { return d.w * d.h }

func (d *detection) intersection(e *detection) float32 {
	along := func(a, aSize, b, bSize float32) float32 {
		return max(0, min(a+aSize/2, b+bSize/2)-max(a-aSize/2, b-bSize/2))
	}
	return along(d.centre.X, d.w, e.centre.X, e.w) * along(d.centre.Y, d.h, e.centre.Y, e.h)
}

// overlap is the intersection over the union.
func (d *detection) overlap(e *detection) float32 {
	shared := d.intersection(e)
	return shared / (d.area() + e.area() - shared)
}

// sameFace reports whether two detections can't be different people's.
func (d *detection) sameFace(e *detection) bool {
	return d.overlap(e) > 0.3 || d.intersection(e) > 0.8*min(d.area(), e.area())
}

// move maps a detection's points, and scales its box.
func (d *detection) move(to func(Point) Point, scaleX, scaleY float32) {
	d.centre, d.w, d.h = to(d.centre), d.w*scaleX, d.h*scaleY
	for i, p := range d.landmarks {
		d.landmarks[i] = to(p)
	}
}

// blend moves d by a share of the way to e.
func (d *detection) blend(e *detection, share float32) {
	mix := func(p, q Point) Point { return Point{p.X + share*(q.X-p.X), p.Y + share*(q.Y-p.Y)} }
	d.centre, d.w, d.h = mix(d.centre, e.centre), d.w+share*(e.w-d.w), d.h+share*(e.h-d.h)
	for i := range d.landmarks {
		d.landmarks[i] = mix(d.landmarks[i], e.landmarks[i])
	}
}

func bestFirst(a, b detection) int { return cmp.Compare(b.score, a.score) }

// detect returns the faces in a picture, the best first. They are valid until the next call.
func (f *faceState) detect(runner detector, picture preprocess.Planes) ([]detection, error) {
	out, err := runner.Run(picture.Data, picture.H, picture.W)
	if err != nil {
		return nil, err
	}
	if !fitsDetector(len(out), func(i int) int { return len(out[i]) }, picture.H, picture.W) {
		return nil, modelfmt.Invalid(errNoDetector)
	}
	f.cells = f.cells[:0]
	for level, stride := range detectorStrides {
		f.cells = appendCells(f.cells, out[level], out[3+level], out[6+level], out[9+level], picture.W/stride, float32(stride))
	}
	return vote(f.cells), nil
}

// appendCells decodes the cells of one grid that may hold a face.
func appendCells(cells []detection, class, object, boxes, landmarks []float32, columns int, stride float32) []detection {
	for i := range class {
		squared := min(class[i], 1) * max(0, min(object[i], 1))
		if !(squared >= candidateScore*candidateScore) {
			continue
		}
		at := func(offset []float32) Point {
			return Point{(float32(i%columns) + offset[0]) * stride, (float32(i/columns) + offset[1]) * stride}
		}
		size := func(log float32) float32 { return float32(math.Exp(float64(log))) * stride }
		d := detection{score: float32(math.Sqrt(float64(squared))), centre: at(boxes[4*i:]), w: size(boxes[4*i+2]), h: size(boxes[4*i+3])}
		d.shown = d.w
		sum := d.area() + d.centre.X + d.centre.Y
		for k := range d.landmarks {
			d.landmarks[k] = at(landmarks[10*i+2*k:])
			sum += d.landmarks[k].X + d.landmarks[k].Y
		}
		if finite(sum) && d.w >= 1 && d.h >= 1 {
			cells = append(cells, d)
		}
	}
	return cells
}

// vote merges, in place, the cells that see one face. Their mean places landmarks better than the best
// of them does.
func vote(cells []detection) []detection {
	slices.SortStableFunc(cells, bestFirst)
	for i := 0; i < len(cells); i++ {
		best, kept := cells[i], i+1
		weight := best.score * best.score
		for j := i + 1; j < len(cells); j++ {
			switch other := &cells[j]; {
			case !best.sameFace(other):
				cells[kept] = *other
				kept++
			case best.overlap(other) > 0.5 && other.score > 0.8*best.score:
				weight += other.score * other.score
				cells[i].blend(other, other.score*other.score/weight)
			}
		}
		cells = cells[:kept]
	}
	return cells
}

// distinct keeps, in place, the best detection of each face.
func distinct(all []detection) []detection {
	slices.SortStableFunc(all, bestFirst)
	kept := all[:0]
	for i := range all {
		if !slices.ContainsFunc(kept, func(d detection) bool { return d.sameFace(&all[i]) }) {
			kept = append(kept, all[i])
		}
	}
	return kept
}
