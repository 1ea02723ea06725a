package kiosk

import (
	"image"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/preprocess"
)

// The scene is compared in cells that average out sensor noise, and that the smallest face covers several of.
const (
	sceneW, sceneH = 40, 30
	cellChange     = 8 // grey levels
	movingCells    = 2
)

// motionGate tells whether the scene has changed since the detector last ran. Comparing with that
// frame, and not the previous one, catches someone who approaches slowly.
type motionGate struct{ latest, searched [sceneW * sceneH]float32 }

func (g *motionGate) moved(frame *preprocess.Frame) bool {
	frame.ResizeTo(preprocess.Planes{C: 1, H: sceneH, W: sceneW, Data: g.latest[:]})
	changed := 0
	for i, value := range g.latest {
		if delta := value - g.searched[i]; delta > cellChange || delta < -cellChange {
			changed++
		}
	}
	return changed >= movingCells
}

// settle makes the frame last given to moved the one to compare with.
func (g *motionGate) settle() { g.searched = g.latest }

const patchSide = 12

// patch is a face's coarse pattern of light and dark: far cheaper than an embedding, and enough to
// suspect that the face is another's.
type patch [patchSide * patchSide]float32

func (p *patch) take(frame *preprocess.Frame, box image.Rectangle) {
	frame.ResizeRegionTo(preprocess.Planes{C: 1, H: patchSide, W: patchSide, Data: p[:]}, patchSide, patchSide, box)
	var sum float32
	for _, value := range p {
		sum += value
	}
	for i := range p {
		p[i] -= sum / float32(len(p))
	}
	infer.Normalize(p[:])
}

func (p *patch) differs(other *patch) bool {
	const minCorrelation = 0.92
	return kernel.Dot(p[:], other[:]) < minCorrelation
}
