package preprocess

import (
	"math"
	"math/bits"
	"sync"

	"facerec/internal/kernel"
)

// Codes says which local binary patterns share a bin.
type Codes string

// The usual groupings, after Ojala, Pietikäinen and Mäenpää (2002). With 8 points they have 256, 59, 36
// and 10 bins.
const (
	AllCodes Codes = "all"
	// Uniform gives a bin to each pattern with at most two changes around the circle, and one to the rest.
	Uniform Codes = "uniform"
	// Rotations gives one bin to a pattern and all its rotations.
	Rotations Codes = "ri"
	// UniformRotations does both.
	UniformRotations Codes = "riu"
)

// LBP describes a picture by histograms of local binary patterns: one for each plane, radius and cell
// of a grid. Each holds the square roots of its bins' shares, so that Euclidean distance between
// descriptions is Hellinger distance between histograms.
type LBP struct {
	Radii []int
	// Points is the number of neighbours on each circle: 8, or 16 with UniformRotations.
	Points        int
	Columns, Rows int
	Codes         Codes
	// Completed makes each histogram joint over the pattern of signs, the pattern of large differences,
	// and whether the pixel is above the plane's mean (Guo, Zhang and Zhang, 2010).
	Completed bool
	// Folded lays the picture's right half, mirrored, over its left, which the grid then divides. A face
	// turned or lit from one side then resembles itself turned or lit from the other.
	Folded bool
}

// Patterns holds LBP's scratch memory, for one goroutine. The zero value is ready.
type Patterns struct {
	levels, padded []int16
	row            []uint16
	counts         []int32
	neighbours     []kernel.Neighbour
}

type binning struct {
	// mirrored has the bin of each code's mirror image.
	binOf, mirrored []uint8
	bins            int
}

var binnings = map[Codes]func() binning{
	AllCodes: byKey(8, func(code uint16, _ int) int { return int(code) }),
	Uniform: byKey(8, func(code uint16, points int) int {
		if !isUniform(code, points) {
			return 256
		}
		return int(code)
	}),
	Rotations: byKey(8, func(code uint16, points int) int {
		least := code
		for range points {
			code = rotated(code, points, 1)
			least = min(least, code)
		}
		return int(least)
	}),
	UniformRotations: byKey(8, onesIfUniform),
}

var sixteenPoints = byKey(16, onesIfUniform)

func rotated(code uint16, points, by int) uint16 { return code>>by | code&(1<<by-1)<<(points-by) }

func isUniform(code uint16, points int) bool {
	return bits.OnesCount16(code^rotated(code, points, 1)) <= 2
}

func onesIfUniform(code uint16, points int) int {
	if !isUniform(code, points) {
		return points + 1
	}
	return bits.OnesCount16(code)
}

// byKey gives a bin to each key, from 0 to 256, that some code has, in the keys' order.
func byKey(points int, key func(code uint16, points int) int) func() binning {
	return sync.OnceValue(func() binning {
		keys, b := make([]uint16, 1<<points), binning{binOf: make([]uint8, 1<<points)}
		var used [257]bool
		for code := range keys {
			keys[code] = uint16(key(uint16(code), points))
			used[keys[code]] = true
		}
		var binOfKey [257]uint8
		for k := range used {
			if used[k] {
				binOfKey[k] = uint8(b.bins)
				b.bins++
			}
		}
		for code, k := range keys {
			b.binOf[code] = binOfKey[k]
		}
		b.mirrored = make([]uint8, len(keys))
		for code := range keys {
			// Neighbour i becomes neighbour points/2 - i.
			b.mirrored[code] = b.binOf[rotated(bits.Reverse16(uint16(code))>>(16-points), points, points/2-1)]
		}
		return b
	})
}

func (l LBP) binning() binning {
	if l.Points == 16 {
		return sixteenPoints()
	}
	return binnings[l.Codes]()
}

func (l LBP) histogramLen() int {
	bins := l.binning().bins
	if l.Completed {
		return 2 * bins * bins
	}
	return bins
}

// PlaneLen is the number of values that describe one plane.
func (l LBP) PlaneLen() int { return len(l.Radii) * l.Rows * l.Columns * l.histogramLen() }

// Describe fills dst, which has PlaneLen values for each plane. Beyond the picture's edge, the edge's
// pixels repeat.
func (p *Patterns) Describe(dst []float32, src Planes, l LBP) {
	border := 1
	for _, radius := range l.Radii {
		border = max(border, radius+1)
	}
	stride := src.W + 2*border
	levels, padded := kernel.Sized(&p.levels, src.W*src.H), kernel.Sized(&p.padded, stride*(src.H+2*border)+kernel.PatternBlock)
	counts := kernel.Sized(&p.counts, l.Rows*l.Columns*l.histogramLen())
	for c := range src.C {
		mean := toLevels(levels, src.Plane(c))
		pad(padded, levels, src.W, src.H, border)
		plane := levelPlane{padded, border*stride + border, stride, src.W, src.H, mean}
		for _, radius := range l.Radii {
			p.count(counts, plane, l, radius)
			toRootShares(dst[:len(counts)], counts, l.histogramLen())
			dst = dst[len(counts):]
		}
	}
}

type levelPlane struct {
	pixels              []int16
	start, stride, w, h int
	mean                int16
}

// toLevels stretches a plane over the kernel's range, which changes no pattern, and returns the mean level.
func toLevels(dst []int16, plane []float32) int16 {
	low, high := valueRange(plane)
	scale, sum := kernel.PatternMax/max(high-low, 1e-30), int64(0)
	if scale > 32 && scale < kernel.PatternMax { // a whole factor keeps an 8-bit picture's ties exact
		scale = float32(int(scale))
	}
	for i, v := range plane {
		dst[i] = int16(float32((v-low)*scale)+0.5) & kernel.PatternMax
		sum += int64(dst[i])
	}
	return int16(sum / int64(len(plane)))
}

// circle lists the neighbours so that bit i of a code is the one at i turns of 1/points, counted
// anticlockwise from the right.
func (p *Patterns) circle(points, radius, stride int) []kernel.Neighbour {
	neighbours := kernel.Sized(&p.neighbours, points)
	for i := range neighbours {
		sin, cos := math.Sincos(2 * math.Pi * float64(points-1-i) / float64(points))
		x, y := int(math.Round(cos*float64(radius<<15))), int(math.Round(-sin*float64(radius<<15)))
		neighbours[i] = kernel.Neighbour{Offset: int32(y>>15*stride + x>>15), Right: int16(x & math.MaxInt16), Down: int16(y & math.MaxInt16)}
	}
	return neighbours
}

func (p *Patterns) count(counts []int32, plane levelPlane, l LBP, radius int) {
	n := (plane.w + kernel.PatternBlock - 1) / kernel.PatternBlock * kernel.PatternBlock
	buffer := kernel.Sized(&p.row, 3*n)
	row := kernel.PatternRow{Signs: buffer[:n], Large: buffer[n : 2*n], Spread: buffer[2*n:]}
	neighbours := p.circle(l.Points, radius, plane.stride)
	var threshold int16
	if l.Completed {
		threshold = meanDifference(row, plane, neighbours)
	}
	clear(counts)
	b, size, columns := l.binning(), l.histogramLen(), l.Columns
	if l.Folded {
		columns *= 2
	}
	for y := range plane.h {
		start := plane.start + y*plane.stride
		kernel.Patterns(row, plane.pixels, start, plane.stride, neighbours, threshold)
		for column := range columns {
			cell, b := column, b
			from, to := column*plane.w/columns, (column+1)*plane.w/columns
			if column >= l.Columns {
				cell, b.binOf = columns-1-column, b.mirrored
				from, to = plane.w-(cell+1)*plane.w/columns, plane.w-cell*plane.w/columns
			}
			histogram := counts[(y*l.Rows/plane.h*l.Columns+cell)*size:][:size]
			if l.Completed {
				b.countJoint(histogram, row.Signs[from:to], row.Large[from:to], plane.pixels[start+from:start+to], plane.mean)
				continue
			}
			for _, code := range row.Signs[from:to] {
				histogram[b.binOf[code]]++
			}
		}
	}
}

func (b binning) countJoint(histogram []int32, signs, large []uint16, pixels []int16, mean int16) {
	large, pixels = large[:len(signs)], pixels[:len(signs)]
	for i, code := range signs {
		bright := int(uint16(mean-pixels[i]) >> 15)
		histogram[(int(b.binOf[code])*b.bins+int(b.binOf[large[i]]))*2+bright]++
	}
}

func meanDifference(row kernel.PatternRow, plane levelPlane, neighbours []kernel.Neighbour) int16 {
	var total int64
	for y := range plane.h {
		kernel.Patterns(row, plane.pixels, plane.start+y*plane.stride, plane.stride, neighbours, 0)
		for _, spread := range row.Spread[:plane.w] {
			total += int64(spread)
		}
	}
	return int16(4 * total / int64(plane.w*plane.h) / int64(len(neighbours)))
}

func toRootShares(dst []float32, counts []int32, size int) {
	for from := 0; from < len(counts); from += size {
		var total int32
		for i, count := range counts[from : from+size] {
			dst[from+i] = float32(count)
			total += count
		}
		kernel.Scale(dst[from:from+size], 1/float32(max(1, total)))
	}
	kernel.Sqrt(dst)
}
