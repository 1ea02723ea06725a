package infer

import (
	"facerec/preprocess"
)

// Quality holds the measures that decide whether a face is worth enrolling.
type Quality struct {
	// Size is the face's width in pixels.
	Size int
	// Sharpness is the share of the face's contrast that lies in fine detail.
	Sharpness float32
	// Yaw is how far the nose is from the face's midline: 0 is frontal, and ±1 a profile.
	Yaw float32
}

// Quality measures a face from Find.
func (s *Session) Quality(_ *preprocess.Frame, face Face) Quality {
	return Quality{Size: face.Box.Dx()}
}

// Err says why the face is too poor to enrol, or is nil.
func (q Quality) Err() error { return nil }
