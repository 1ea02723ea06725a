package infer

import (
	"fmt"

	"facerec/infer/network"
	"facerec/modelfmt"
)

func init() { loaders[network.Kind] = loadNetworkStage }

// networkStage runs an imported network. Its first output becomes a vector.
type networkStage struct {
	net     *network.Network
	in      Shape
	outputs int
}

func loadNetworkStage(f *modelfmt.Fields) stage {
	net, err := network.Load(f.Stage)
	if f.Err = err; err != nil {
		return nil
	}
	c, h, w := net.InputShape()
	sizes, err := net.OutputSizes(h, w)
	if f.Err = err; err != nil {
		return nil
	}
	return &networkStage{net, Shape{c, h, w}, sizes[0]}
}

func (s *networkStage) shape(in Shape) (Shape, error) {
	if in != s.in {
		return Shape{}, fmt.Errorf("takes a picture of %v, but gets %v", s.in, in)
	}
	return Vector(s.outputs), nil
}

func (s *networkStage) run(dst, src Batch, w *Workspace) error {
	runner := stateOf[*network.Runner](w, s)
	if *runner == nil {
		*runner = s.net.NewRunner()
	}
	for i := range src.N {
		outputs, err := (*runner).Run(src.Row(i), s.in.H, s.in.W)
		if err != nil {
			return err
		}
		copy(dst.Row(i), outputs[0])
	}
	return nil
}
