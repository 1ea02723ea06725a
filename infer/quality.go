package infer

import (
	"math"
	"math/cmplx"

	"facerec/internal/hint"
	"facerec/preprocess"
)

// Quality holds the measures that decide whether a face is worth enrolling. Poor faces resemble each
// other whoever they belong to, so a gallery must hold none.
type Quality struct {
	// Size is the face's width in pixels.
	Size int
	// Contrast is the standard deviation of the grey levels from the eyebrows to the mouth.
	Contrast float32
	// Sharpness is the mean second difference there over the mean first, along the axis where that is
	// lower. It is about 1 for a sharp face, whatever its contrast.
	Sharpness float32
	// CoarseSharpness is Sharpness at half the resolution, where the noise of a dim or cheap camera
	// does not hide a blur. It is about 1.2 for a sharp face, and not measured without a detector.
	CoarseSharpness float32
	// Yaw is the nose's distance from the face's midline, in distances between the eyes: 0 from the
	// front, and 0.5 once it is beyond an eye. It is 0 without a detector.
	Yaw float32

	detected bool
}

const (
	// Crops for the trained models are often small, and are then all alike in that.
	minDetectedSize, minCroppedSize = 32, 24

	minContrast, minSharpness, minCoarseSharpness, maxYaw = 4, 0.65, 0.92, 0.55
)

// Quality measures a face from Find.
func (s *Session) Quality(frame *preprocess.Frame, face Face) Quality {
	// Half the aligned size averages away most of a sensor's noise, which would pass for detail.
	const side = alignedSide / 2
	q := Quality{Size: face.Box.Dx(), detected: s.model.HasDetector()}
	if !q.detected {
		picture := s.faces.planes(1, min(side, face.Box.Dy()), min(side, face.Box.Dx()))
		frame.ResizeTo(picture)
		q.Contrast, q.Sharpness = detail(picture)
		return q
	}
	picture := s.faces.planes(1, alignedSide, alignedSide)
	frame.WarpTo(picture, Alignment(face.Landmarks, alignedSide, alignedSide))
	picture = halve(picture)
	q.Contrast, q.Sharpness = detail(picture)
	_, q.CoarseSharpness = detail(halve(picture))
	q.Yaw = yaw(face.Landmarks)
	return q
}

// halve shrinks a grey picture in place. Unlike a warp's, its blur is the same for a face of any size.
func halve(p preprocess.Planes) preprocess.Planes {
	half := preprocess.Planes{C: 1, H: p.H / 2, W: p.W / 2, Data: p.Data[:p.H/2*(p.W/2)]}
	for y := range half.H {
		upper, lower := p.Data[2*y*p.W:], p.Data[(2*y+1)*p.W:]
		for x := range half.W {
			half.Data[y*half.W+x] = (upper[2*x] + upper[2*x+1] + lower[2*x] + lower[2*x+1]) / 4
		}
	}
	return half
}

func yaw(landmarks [5]Point) float32 {
	left, right, nose := landmarks[0].complex(), landmarks[1].complex(), landmarks[2].complex()
	eyes, mouth := (left+right)/2, (landmarks[3].complex()+landmarks[4].complex())/2
	down := mouth - eyes
	return float32(math.Abs(imag((nose-eyes)/down)) * cmplx.Abs(down) / cmplx.Abs(right-left))
}

// detail measures the middle of a grey picture of a face, where there is no hair or background.
func detail(p preprocess.Planes) (contrast, sharpness float32) {
	var n, sum, squares float64
	var first, second [2]float64
	for y := max(1, p.H/3); y < p.H*9/10; y++ {
		for x := max(1, p.W/4); x < p.W*3/4; x++ {
			i := y*p.W + x
			v := float64(p.Data[i])
			n, sum, squares = n+1, sum+v, squares+v*v
			for axis, step := range [2]int{1, p.W} {
				before, after := v-float64(p.Data[i-step]), float64(p.Data[i+step])-v
				first[axis] += math.Abs(before)
				second[axis] += math.Abs(after - before)
			}
		}
	}
	if first[0] == 0 || first[1] == 0 {
		return 0, 0
	}
	return float32(math.Sqrt(max(0, squares/n-sum*sum/n/n))), float32(min(second[0]/first[0], second[1]/first[1]))
}

// Err says why the face is too poor to enrol, or is nil.
func (q Quality) Err() error {
	minSize := minCroppedSize
	if q.detected {
		minSize = minDetectedSize
	}
	switch {
	case q.Size < minSize:
		return hint.Errorf("take the photo from closer, or at a higher resolution", "the face is too small: %d pixels wide, where %d are needed", q.Size, minSize)
	case !(q.Yaw <= maxYaw):
		return hint.Errorf("take a photo that looks at the camera", "the face is in profile")
	case !(q.Contrast >= minContrast):
		return hint.Errorf("take the photo in better light", "the face is too dark or too faint")
	case !(q.Sharpness >= minSharpness), q.detected && !(q.CoarseSharpness >= minCoarseSharpness):
		return hint.Errorf("take a sharper photo, holding still", "the face is too blurred")
	}
	return nil
}
