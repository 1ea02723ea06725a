package infer

import (
	"math"
	"math/cmplx"

	"facerec/preprocess"
)

// alignedSide is the size of the square in which alignedLandmarks lie.
const alignedSide = 112

// alignedLandmarks are where embedders of the ArcFace family expect a face's landmarks, as x + iy.
var alignedLandmarks = [5]complex128{38.2946 + 51.6963i, 73.5318 + 51.5014i, 56.0252 + 71.7366i, 41.5493 + 92.3655i, 70.7299 + 92.2041i}

func (p Point) complex() complex128 { return complex(float64(p.X), float64(p.Y)) }

func pointAt(z complex128) Point { return Point{float32(real(z)), float32(imag(z))} }

// similarity turns, scales and moves the plane: it takes z to turn·z + shift.
type similarity struct{ turn, shift complex128 }

func (t similarity) apply(z complex128) complex128 { return t.turn*z + t.shift }

func (t similarity) inverse() similarity { return similarity{1 / t.turn, -t.shift / t.turn} }

func (t similarity) scale() float64 { return cmplx.Abs(t.turn) }

// view returns the map from a picture of w by h that is centred on a point of t's domain, and whose
// pixels are step units of that domain apart.
func (t similarity) view(centre complex128, step float64, w, h int) similarity {
	corner := centre - complex(step*float64(w-1)/2, step*float64(h-1)/2)
	return similarity{t.turn * complex(step, 0), t.apply(corner)}
}

func (t similarity) affine() preprocess.Affine {
	a, b := float32(real(t.turn)), float32(imag(t.turn))
	return preprocess.Affine{a, -b, float32(real(t.shift)), b, a, float32(imag(t.shift))}
}

// fromAligned returns the map from the aligned square to the frame. It is the inverse of the
// least-squares similarity from the landmarks to alignedLandmarks.
func fromAligned(landmarks [5]Point) similarity {
	var from, to, cross, spread complex128
	for i, p := range landmarks {
		from, to = from+p.complex()/5, to+alignedLandmarks[i]/5
	}
	for i, p := range landmarks {
		d := p.complex() - from
		cross, spread = cross+cmplx.Conj(d)*(alignedLandmarks[i]-to), spread+cmplx.Conj(d)*d
	}
	turn := cross / spread
	return similarity{turn, to - turn*from}.inverse()
}

// Alignment returns the map, for Frame.WarpTo, from an upright picture of a face to its frame. The
// picture is the usual square of 112 pixels, scaled to the longer of w and h, and cut to its middle.
func Alignment(landmarks [5]Point, w, h int) preprocess.Affine {
	const middle = (alignedSide - 1) / 2.0
	return fromAligned(landmarks).view(complex(middle, middle), alignedSide/math.Max(float64(w), float64(h)), w, h).affine()
}
