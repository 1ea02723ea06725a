package infer

import (
	"errors"

	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/preprocess"
)

func init() { loaders["lbp"] = loadLBP }

// lbp describes each plane. With hues set, it describes an RGB picture's luma and its colours instead.
type lbp struct {
	preprocess.LBP
	hues bool
	// lastWeight multiplies the last plane's description.
	lastWeight float32
}

func loadLBP(f *modelfmt.Fields) stage {
	l := &lbp{hues: f.Int("hues", 0, 1) == 1, lastWeight: float32(f.Float("last")), LBP: preprocess.LBP{
		Radii: f.List("radii", modelfmt.Any, 1, 32), Points: f.Int("points", 8, 16),
		Columns: f.Int("columns", 1, 32), Rows: f.Int("rows", 1, 32),
		Codes:     preprocess.Codes(f.Word("codes", "all", "uniform", "ri", "riu")),
		Completed: f.Int("completed", 0, 1) == 1, Folded: f.Int("folded", 0, 1) == 1,
	}}
	f.Require(len(l.Radii) >= 1 && len(l.Radii) <= 16, "it takes 1 to 16 radii")
	f.Require(l.Codes == preprocess.UniformRotations && l.Points%8 == 0 || l.Points == 8 && !l.Completed,
		"points are 8 or 16; 16 points and completed patterns take the codes riu")
	return l
}

func (l *lbp) shape(in Shape) (Shape, error) {
	if l.hues && in.C == 3 {
		return Vector(l.PlaneLen() + preprocess.HueLen), needPicture(in, max(3, l.Columns, l.Rows))
	}
	return Vector(min(in.C, MaxSampleValues/l.PlaneLen()+1) * l.PlaneLen()), needPicture(in, max(3, l.Columns, l.Rows))
}

func (l *lbp) run(dst, src Batch, w *Workspace) error {
	luma := preprocess.Planes{C: 1, H: src.H, W: src.W}
	if l.hues && src.C == 3 {
		luma.Data = w.floats(src.H * src.W)
	}
	for i := range src.N {
		in, out := src.Planes(i), dst.Row(i)
		if luma.Data != nil {
			hues := out[l.PlaneLen():]
			preprocess.Hues(hues, in)
			kernel.Scale(hues, hueWeight)
			preprocess.Luma(luma.Data, in)
			in = luma
		}
		stateOf[preprocess.Patterns](w, l).Describe(out, in, l.LBP)
		kernel.Scale(out[(in.C-1)*l.PlaneLen():][:l.PlaneLen()], l.lastWeight)
	}
	return nil
}

// hueWeight counts colour as less than one histogram of patterns: it varies more between materials, and with the light.
const hueWeight = 0.5

func needColourOrGrey(in Shape) error {
	if err := needPicture(in, 1); err != nil || in.C == 1 || in.C == 3 {
		return err
	}
	return errors.New("needs a grey or RGB picture")
}
