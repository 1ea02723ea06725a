package importer

import (
	"math"
	"slices"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/train/onnx"
)

const checkRoles = "check that each file is given to the right flag: --detector, --embedder, --liveness or --features"

var detectorOutputs = []string{
	"cls_8", "cls_16", "cls_32", "obj_8", "obj_16", "obj_32", "bbox_8", "bbox_16", "bbox_32", "kps_8", "kps_16", "kps_32",
}

func isDetector(graph *onnx.Graph) bool {
	outputs := graph.Outputs()
	return !slices.ContainsFunc(detectorOutputs, func(name string) bool { return !slices.Contains(outputs, name) })
}

func (b *builder) addDetector() error {
	if !isDetector(b.Detector.Graph) {
		return hint.Errorf(checkRoles, "it is not a YuNet face detector, whose outputs are cls, obj, bbox and kps at strides 8, 16 and 32")
	}
	stage, err := b.Detector.Compile(onnx.Options{BGR: true, Width: 320, Height: 320, Multiple: 32, Outputs: detectorOutputs})
	if err != nil {
		return err
	}
	in := inputOf(stage)
	if b.model.Detector, err = onnx.Compact(stage, varied(b.scenes(in, 2), in.Channels, 2)); err != nil {
		return err
	}
	b.model.Detector.Spec = "detector"
	const tried = 12
	found, _, err := samples{frames: b.frames[:tried], people: b.people}.crops(b.model)
	if err == nil && len(found) < tried*3/4 {
		return hint.Errorf("use trained weights, such as those that `facerec pull` downloads", "it finds only %d of %d sample faces", len(found), tried)
	}
	return err
}

// leastLivenessSpread is how far the log-odds of "live" must range over the probes. MiniFASNetV2's range
// over about 12, and over about 0.1 when it is fed values from 0 to 1, as some exports arrange.
const leastLivenessSpread = 1

func (b *builder) addLiveness() error {
	if isDetector(b.Liveness.Graph) {
		return hint.Errorf(checkRoles, "it is a face detector")
	}
	options := onnx.Options{BGR: true, Width: 80, Height: 80, Outputs: b.Liveness.Outputs()[:1]}
	stage, err := b.Liveness.Compile(options)
	if err != nil {
		return err
	}
	const prints = 16
	in := inputOf(stage)
	probes := b.scenes(in, prints)
	probes = append(probes, varied(probes, in.Channels, prints)...)
	answers, err := onnx.Answers(stage, probes)
	// Exporters spell a softmax in several ways, so it is told by its results.
	if options.Softmax = slices.ContainsFunc(answers, notProbabilities); err == nil && options.Softmax {
		if stage, err = b.Liveness.Compile(options); err == nil {
			answers, err = onnx.Answers(stage, probes)
		}
	}
	if err != nil {
		return err
	}
	if n := len(answers[0][0]); n != 2 && n != 3 {
		return hint.Errorf(checkRoles, "it gives %d values, where a liveness network scores 2 or 3 classes", n)
	}
	var odds []float64
	for _, answer := range answers {
		p := answer[0]
		odds = append(odds, math.Log(max(1e-30, float64(p[1])))-math.Log(max(1e-30, float64(p[0])+float64(slices.Max(append(p[2:], 0))))))
	}
	const advice = "use MiniFASNet as Minivision trained it: it takes BGR from 0 to 255, and its second class is live"
	if spread := slices.Max(odds) - slices.Min(odds); !(spread >= leastLivenessSpread) {
		return hint.Errorf(advice, "its answer does not depend on its input")
	}
	fooled := slices.DeleteFunc(answers[:prints], func(answer [][]float32) bool { return answer[0][1] < infer.LiveThreshold })
	if len(fooled) > prints/2 {
		return hint.Errorf(advice, "it takes %d of %d grey prints for living faces", len(fooled), prints)
	}
	if b.model.Liveness, err = onnx.Compact(stage, probes); err == nil {
		b.model.Liveness.Spec = "liveness"
	}
	return err
}

func notProbabilities(outputs [][]float32) bool {
	var sum float64
	for _, p := range outputs[0] {
		sum += float64(p)
	}
	return slices.Min(outputs[0]) < 0 || math.Abs(sum-1) > 1e-3
}
