// Package importer builds a model from ONNX networks, and tests and calibrates them on sample faces.
package importer

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/modelfmt"
	"facerec/train/onnx"
)

// Source is a network, with the name by which messages and `facerec inspect` call it.
type Source struct {
	Name string
	*onnx.Graph
}

// Options give each role its network. Any may be nil, but not all.
type Options struct {
	// Detector is YuNet. Without it, the model takes faces that are already cropped.
	Detector *Source
	// Embedder turns a face into a vector. It is tested, and gets its threshold, on the sample faces.
	Embedder *Source
	// Liveness is MiniFASNet. It needs a detector.
	Liveness *Source
	// Features is any image network, in place of an embedder, to be the backbone of further training.
	Features *Source

	// The rest applies to Embedder or Features.

	// Scaling is chosen automatically where it is nil.
	Scaling *Scaling
	// BGR feeds blue first.
	BGR bool
	// Width and Height are for a network that leaves its input's size open.
	Width, Height int
	// Layer names the tensor to take as the output.
	Layer string
}

// faceSide is the size of an aligned face wherever no network asks for another.
const faceSide = 112

type builder struct {
	Options
	samples
	ctx   context.Context
	model *modelfmt.Model
}

// Build compiles, tests and calibrates the networks. It reports to the context's fit.Observer.
func Build(ctx context.Context, options Options) (*modelfmt.Model, error) {
	switch {
	case options.Embedder != nil && options.Features != nil:
		return nil, hint.Errorf("import them as two models", "a model has either an embedder or features, not both")
	case options.Liveness != nil && options.Detector == nil:
		return nil, hint.Errorf("add --detector", "liveness is judged on a face and its surroundings, which takes a detector")
	case cmp.Or(options.Detector, options.Embedder, options.Features) == nil:
		return nil, hint.Errorf("give --detector, --embedder or --features", "there is no network to import")
	}
	faces, err := loadSamples()
	if err != nil {
		return nil, err
	}
	b := &builder{options, faces, ctx, &modelfmt.Model{
		Input:    modelfmt.Input{Kind: modelfmt.Picture, Channels: 3, Width: faceSide, Height: faceSide},
		Training: map[string]string{},
	}}
	for _, role := range []struct {
		name   string
		source *Source
		add    func() error
	}{
		{"detector", b.Detector, b.addDetector}, {"liveness", b.Liveness, b.addLiveness},
		{"embedder", b.Embedder, b.addEmbedder}, {"features", b.Features, b.addFeatures},
	} {
		if role.source == nil {
			continue
		}
		if err := cmp.Or(role.add(), ctx.Err()); err != nil {
			return nil, fmt.Errorf("%s, as %s: %w", role.source.Name, role.name, err)
		}
		b.model.Training[role.name] = fmt.Sprintf("%s, sha256 %s", role.source.Name, hex.EncodeToString(role.source.Hash[:]))
	}
	if err := b.model.Validate(); err != nil {
		return nil, err
	}
	if _, err := infer.New(b.model); err != nil {
		return nil, err
	}
	return b.model, nil
}

func inputOf(stage *modelfmt.Stage) modelfmt.Input {
	n := stage.Numbers
	return modelfmt.Input{Kind: modelfmt.Picture, Channels: int(n["channels"]), Width: int(n["width"]), Height: int(n["height"])}
}
