package train

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

const (
	// strangerRate is the share of strangers that a model of cropped faces is set to accept. These models
	// are too weak for a door's 1 in 1,000, and their promise is 1 in 100.
	strangerRate = 0.005
	// Look-alikes give impostor scores a longer tail than a normal distribution has, and the people in one
	// training set show its width only roughly: so it is widened by a fixed part, and one that fades with their number.
	tailWidening   = 1.1
	sampleWidening = 1.0
)

// templates returns each class's mean direction, as a gallery would store it.
func templates(data fit.Data) fit.Matrix {
	sums, unit := kernel.NewMatrix(data.Classes, data.X.Cols), make([]float32, data.X.Cols)
	for row, class := range data.Y {
		copy(unit, data.X.Row(row))
		infer.Normalize(unit)
		kernel.Axpy(sums.Row(class), 1, unit)
	}
	for class := range sums.Rows {
		infer.Normalize(sums.Row(class))
	}
	return sums
}

// knownFaces names a face whose embedding is nearer to its class's template than impostors come.
func knownFaces(embedded fit.Data, after int, impostors *modelfmt.Impostors) *modelfmt.Known {
	judge := infer.Model{Spec: &modelfmt.Model{Embedding: &modelfmt.Embedding{Impostors: impostors}}}
	known := &modelfmt.Known{After: after, Metric: "cosine", Threshold: float64(judge.Threshold(embedded.Classes, 0))}
	known.Prototypes = modelfmt.NewTensor(modelfmt.Int16, templates(embedded).Data, embedded.Classes, embedded.X.Cols)
	for class := range embedded.Classes {
		known.Starts = append(known.Starts, class)
	}
	return known
}

// calibrateFaces refits the embedding with some people left out, and sees how near those strangers come
// to the people who stayed, for classify, and to each other, for a gallery of people never trained on.
func calibrateFaces(ctx context.Context, model *modelfmt.Model, p *prepared, embedded fit.Data) error {
	people := p.data.Classes
	rounds := leaveOutRounds(p.data)
	task := fit.Start(ctx, "calibrating", len(rounds))
	defer task.Done()
	var toTrained, toUntrained []float64
	for _, left := range rounds {
		kept := fit.SplitBy(len(p.data.Y), func(row int) bool { return left[p.data.Y[row]] }).Train
		stages, _, err := fitSteps(fit.Observe(ctx, nil), p.toEmbedding, renumbered(p.data.Subset(kept)))
		if err != nil {
			return err
		}
		all, err := p.data.Apply(ctx, stages...)
		if err != nil {
			return err
		}
		trained, untrained := impostorScores(all, left)
		toTrained, toUntrained = append(toTrained, trained...), append(toUntrained, untrained...)
		task.Add(1)
	}
	if people < 4 {
		fit.Notef(ctx, "%d people say little about strangers, so the threshold is strict; ten or more set it better", people)
	}
	model.Known = knownFaces(embedded, model.Embedding.After, fitImpostors(toTrained, people))
	model.Embedding.Impostors = fitImpostors(toUntrained, people)
	var err error
	if model.Detector == nil && len(p.paths) > 0 {
		model.Embedding.Typical, err = typicalFace(ctx, model.Input, fit.Pick(p.paths, p.usable))
	}
	return err
}

// leaveOutRounds says who is left out in each round. Everyone is once, and in a small set up to three
// times, with other company. Two people at least stay in.
func leaveOutRounds(data fit.Data) [][]bool {
	var rounds [][]bool
	folds := min(4, data.Classes/2)
	if data.Classes == 3 {
		folds = 3
	}
	for repeat := 0; data.Classes > 2 && repeat < max(1, min(3, 600/data.X.Rows)); repeat++ {
		order := data.Rand(uint64(repeat)).Perm(data.Classes)
		for fold := range folds {
			left := make([]bool, data.Classes)
			for i := fold; i < len(order); i += folds {
				left[order[i]] = true
			}
			rounds = append(rounds, left)
		}
	}
	return rounds
}

// renumbered closes the gaps that missing classes leave.
func renumbered(data fit.Data) fit.Data {
	present := slices.Compact(slices.Sorted(slices.Values(data.Y)))
	for i, class := range data.Y {
		data.Y[i], _ = slices.BinarySearch(present, class)
	}
	data.Classes = len(present)
	return data
}

// impostorScores compares each picture of those left out with everyone else's template, as atanh(cosine).
func impostorScores(embedded fit.Data, left []bool) (toTrained, toUntrained []float64) {
	all := templates(embedded)
	for row, person := range embedded.Y {
		if !left[person] {
			continue
		}
		x := slices.Clone(embedded.X.Row(row))
		infer.Normalize(x)
		for other := range all.Rows {
			score := math.Atanh(min(0.9999, max(-0.9999, float64(kernel.Dot(x, all.Row(other))))))
			if !left[other] {
				toTrained = append(toTrained, score)
			} else if other != person {
				toUntrained = append(toUntrained, score)
			}
		}
	}
	return toTrained, toUntrained
}

func fitImpostors(scores []float64, people int) *modelfmt.Impostors {
	impostors := &modelfmt.Impostors{Mean: 0.15, Deviation: 0.15, Rate: strangerRate, PairRate: strangerRate / 10}
	if len(scores) > 1 {
		impostors.Mean, impostors.Deviation = stat.MeanStdDev(scores, nil)
		impostors.Deviation = max(1e-3, impostors.Deviation*(tailWidening+sampleWidening/float64(people)))
	}
	return impostors
}

// typicalFace describes the training pictures' common outline, or is nil where they have none.
func typicalFace(ctx context.Context, input modelfmt.Input, paths []string) (*modelfmt.Stage, error) {
	resize := func(width, height float64) modelfmt.Stage {
		return modelfmt.Stage{Kind: "resize", Numbers: map[string]float64{"width": width, "height": height}}
	}
	outline := []modelfmt.Stage{{Kind: "grey"}, resize(32, 40), {Kind: "tantriggs"}, resize(16, 20)}
	sample := &Dataset{Input: input}
	for i := range min(len(paths), 200) {
		sample.Paths = append(sample.Paths, paths[i*len(paths)/min(len(paths), 200)])
	}
	f := &front{model: modelfmt.Model{Input: input, Stages: outline}, shape: infer.Vector(16 * 20)}
	outlines, err := f.extract(ctx, sample)
	if err != nil {
		return nil, err
	}
	for i := range outlines.x.Rows {
		infer.Contrast(outlines.x.Row(i))
	}
	mean := fit.Mean(outlines.x)
	usual := math.Sqrt(float64(kernel.Dot(mean, mean))) // the pictures' mean correlation with their mean
	if usual < 0.3 {
		return nil, nil
	}
	infer.Normalize(mean)
	return &modelfmt.Stage{
		Kind: "typical", Parts: outline, Numbers: map[string]float64{"threshold": 0.35 * usual},
		Tensors: map[string]*modelfmt.Tensor{"mean": modelfmt.NewTensor(modelfmt.Float32, mean)},
	}, nil
}
