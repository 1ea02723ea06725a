package train

import (
	"context"
	"math"
	"slices"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

const (
	// Look-alikes give impostor scores a longer tail than a normal distribution has, so it is widened.
	// A gallery needs none: leaving people out overstates it already, and enrolled people correct it.
	classWidening, galleryWidening = 1.13, 1.0
	// fewestJudged is the length below which a cosine says too little: one of length 1 is always ±1.
	fewestJudged = 16
)

// knownFaces names a face whose embedding is nearer to its class's template than impostors come.
func knownFaces(embedded fit.Data, after int, impostors *modelfmt.Impostors) *modelfmt.Known {
	judge := infer.Model{Spec: &modelfmt.Model{Embedding: &modelfmt.Embedding{Impostors: impostors}}}
	known := &modelfmt.Known{After: after, Metric: "cosine", Threshold: float64(judge.Threshold(embedded.Classes, 0))}
	if known.Threshold > 0.9999 { // only rounding would decide
		known.Threshold = 2
	}
	known.Prototypes = modelfmt.NewTensor(modelfmt.Int16, templates(embedded).Data, embedded.Classes, embedded.X.Cols)
	known.Starts = fit.UpTo(embedded.Classes)
	return known
}

// calibrateFaces refits the embedding with some people left out, and sees how near those strangers come
// to the people who stayed, for classify, and to each other, for a gallery of people never trained on.
func calibrateFaces(ctx context.Context, model *modelfmt.Model, p *prepared, embedded fit.Data) error {
	steps, after, judged, err := lastWideOutput(ctx, model, p, embedded)
	if err != nil {
		return err
	}
	people, rounds := p.data.Classes, leaveOutRounds(p.data)
	task := fit.Start(ctx, "calibrating", len(rounds))
	defer task.Done()
	var toTrained, toUntrained []float64
	var keptShare float64
	for _, left := range rounds {
		kept := renumbered(p.data.Subset(fit.SplitBy(len(p.data.Y), func(row int) bool { return left[p.data.Y[row]] }).Train))
		keptShare += float64(kept.Classes) / float64(people*len(rounds))
		all := p.data
		for i, part := range [][]step{p.toEmbedding[:steps], p.toEmbedding[steps:]} {
			var stages []modelfmt.Stage
			if stages, kept, err = fitSteps(fit.Observe(ctx, nil), part, kept); err != nil {
				return err
			}
			if all, err = all.Apply(fit.Observe(ctx, nil), stages...); err != nil {
				return err
			}
			if i == 0 {
				toTrained = appendImpostors(toTrained, all, func(person, other int) bool { return left[person] && !left[other] })
			}
		}
		toUntrained = appendImpostors(toUntrained, all, func(person, other int) bool { return left[person] && left[other] })
		task.Add(1)
	}
	// Other embeddings depend far more on who was trained on than whiten's does, and suit newcomers less.
	forClasses, forGallery := classWidening*(1+1/float64(people)), classWidening*(1.1+1/float64(people))
	whitened := slices.ContainsFunc(p.toEmbedding, func(s step) bool { return s.name == "whiten" })
	if whitened {
		forClasses, forGallery = classWidening, galleryWidening
	}
	model.Known = knownFaces(judged, after, fitImpostors(toTrained, judged, forClasses, 1, 0))
	if embedded.X.Cols >= fewestJudged && (whitened || len(toUntrained) > 0) {
		// Newcomers share the error of the training set's mean face, which shrinks as that set grows.
		model.Embedding.Impostors = fitImpostors(toUntrained, embedded, forGallery, keptShare, 0.5/float64(people))
	}
	noteMisses(ctx, judged, model.Known.Threshold)
	return nil
}

// borrowJudge lets the face preset's embedding decide what is unknown. Pixels and wavelets choose
// among known faces well, but could keep strangers out only by refusing half of the members.
func borrowJudge(ctx context.Context, model *modelfmt.Model, p *prepared) error {
	face, err := PresetPipeline("face", modelfmt.Picture)
	if err != nil {
		return err
	}
	aside := &prepared{}
	if aside.front, err = fixedFront(model.Input, model.Detector, face.steps); err != nil {
		return err
	}
	if aside.features, err = aside.front.extract(ctx, &Dataset{Input: model.Input, Paths: fit.Pick(p.paths, p.usable)}); err != nil {
		return err
	}
	if len(aside.skipped) > 0 {
		return aside.skipped[0]
	}
	aside.toEmbedding = face.steps[aside.front.steps:face.embeddingSteps()]
	aside.data = fit.Data{X: aside.x, Shape: aside.front.shape, Y: p.data.Y, Classes: p.data.Classes, Seed: p.data.Seed}
	stages, embedded, err := fitSteps(ctx, aside.toEmbedding, aside.data)
	if err != nil {
		return err
	}
	judge := &modelfmt.Model{Stages: slices.Concat(aside.front.model.Stages, stages), Embedding: new(modelfmt.Embedding)}
	if err := calibrateFaces(ctx, judge, aside, embedded); err != nil {
		return err
	}
	model.Known = judge.Known
	model.Known.After, model.Known.Stages = 0, judge.Stages
	return nil
}

// lastWideOutput finds the last step up to the embedding whose output is long enough to turn strangers
// away by. It returns the number of steps and of stages up to there, and the data as it leaves them.
func lastWideOutput(ctx context.Context, model *modelfmt.Model, p *prepared, embedded fit.Data) (steps, after int, data fit.Data, err error) {
	steps, after, data = len(p.toEmbedding), len(model.Stages), embedded
	for front := len(p.front.model.Stages); steps > 0 && data.X.Cols < fewestJudged && err == nil; {
		var stages []modelfmt.Stage
		steps--
		stages, data, err = fitSteps(fit.Observe(ctx, nil), p.toEmbedding[:steps], p.data)
		after = front + len(stages)
	}
	return steps, after, data, err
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

// noteMisses tells of a threshold that even the training pictures often fail.
func noteMisses(ctx context.Context, data fit.Data, threshold float64) {
	all, missed := templates(data), 0
	for row, person := range data.Y {
		x := data.X.Row(row)
		if float64(kernel.Dot(x, all.Row(person))) < threshold*math.Sqrt(float64(kernel.Dot(x, x))) {
			missed++
		}
	}
	if missed*4 > len(data.Y) {
		fit.Notef(ctx, "to keep strangers out, this model calls %d%% of its own training pictures unknown; cropped faces need --preset face, and other pictures --preset texture or --subject things",
			100*missed/len(data.Y))
	}
}
