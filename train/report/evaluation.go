package report

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"facerec/internal/kernel"
	"facerec/preprocess"
	"facerec/train"
	"facerec/train/subspace"
)

// Evaluation compares the pipelines that were tested on the named data, and shows where each goes wrong.
func Evaluation(ctx context.Context, data string, e *train.Evaluation) *Page {
	best := slices.MaxFunc(e.Results, func(a, b train.Result) int { return cmp.Compare(a.Accuracy, b.Accuracy) })
	p := &Page{Title: "Evaluation", Subject: visible(data), Facts: []fact{
		{fmt.Sprintf("%.2f%%", 100*best.Accuracy), "accuracy of " + shortened(best.Name, 24)},
		{fmt.Sprint(len(e.Classes)), "classes"},
		{fmt.Sprint(len(e.Data.Labels) - len(e.Skipped)), "samples"},
		{fmt.Sprint(len(best.Predictions)), "tests of each pipeline"},
	}}
	p.add("Comparison", "Closed-set accuracy on the same splits, with every stage fitted inside each.", comparison(e.Results), p.spread(e.Results))
	classes := make([]string, len(e.Classes))
	for i, class := range e.Classes {
		classes[i] = visible(class)
	}
	for _, r := range e.Results {
		c := confusionOf(classes, r.Predictions)
		p.add(visible(r.Name), visible(strings.Join(slices.Compact(slices.Clone(r.Specs)), " → ")),
			p.featureMap(ctx, classes, r), c.classPanel(), p.confusionPanel(c), p.mistakes(e.Data, classes, r.Predictions))
	}
	return p
}

func comparison(results []train.Result) panel {
	t := &table{Header: []string{"Pipeline", "Accuracy", "Deviation", "Training", "A sample", "Size"}}
	for _, r := range results {
		accuracy := figure("%.2f%%", 100*r.Accuracy)
		accuracy.Bar = int(100 * r.Accuracy)
		t.Rows = append(t.Rows, []cell{
			word(visible(r.Name)), accuracy, figure("± %.2f", 100*r.Stddev), figure("%.2f s", r.TrainTime.Seconds()),
			figure("%.3f ms", 1000*r.SampleTime.Seconds()), figure("%s", kilobytes(r.ModelBytes)),
		})
	}
	return panel{Title: "Results", Note: "Times are means, on all threads, and include reading pictures.", Wide: true, Table: t}
}

func (p *Page) spread(results []train.Result) panel {
	c := p.newChart("accuracy (%)", "")
	var names []string
	for _, r := range slices.Backward(results) {
		y, mean, deviation := float64(len(names)), 100*r.Accuracy, 100*r.Stddev
		names = append(names, shortened(r.Name, 28))
		var splits plotter.XYs
		for i, accuracy := range r.Splits { // Equal results would hide each other on one line.
			splits = append(splits, plotter.XY{X: 100 * accuracy, Y: y + 0.5*((float64(i)+0.5)/float64(len(r.Splits))-0.5)})
		}
		c.marks("", splits, draw.CircleGlyph{}, 2, tint(false, 0.2))
		c.line("", plotter.XYs{{X: max(mean-deviation, 0), Y: y}, {X: min(mean+deviation, 100), Y: y}}, ink)
		c.marks("", plotter.XYs{{X: mean, Y: y}}, draw.CircleGlyph{}, 3.5, ink)
	}
	c.NominalY(names...)
	c.Y.Padding = 16 // A browser may fall back on a wider font.
	c.X.Min, c.X.Max, c.Y.Min, c.Y.Max = max(c.X.Min-0.5, 0), min(c.X.Max+0.5, 100), -0.5, float64(len(names))-0.5
	return panel{Title: "Spread", Note: "The mean and its deviation, over a dot for each split.", Chart: c.svg(vg.Length(50 + 32*len(names)))}
}

// featureMap draws the last split's test samples, or a random part of them.
func (p *Page) featureMap(ctx context.Context, classes []string, r train.Result) panel {
	const mostPoints = 1000
	tests := r.Predictions[len(r.Predictions)-r.Features.Rows:]
	picked := rand.New(rand.NewPCG(1, 1)).Perm(len(tests))[:min(len(tests), mostPoints)]
	features := kernel.NewMatrix(len(picked), r.Features.Cols)
	for i, row := range picked {
		copy(features.Row(i), r.Features.Row(row))
	}
	out := panel{Title: "Map of the features", Note: fmt.Sprintf("t-SNE of %d test samples of the last split. Mistakes are ringed.", len(picked))}
	places, err := subspace.TSNE(ctx, features, 1)
	if err != nil { // The rest of the report is worth having without it.
		out.Note = "t-SNE gives no map: " + err.Error()
		return out
	}
	byClass, wrong := make([]plotter.XYs, len(classes)), plotter.XYs{}
	for i, row := range picked {
		at, test := plotter.XY{X: float64(places.Row(i)[0]), Y: float64(places.Row(i)[1])}, tests[row]
		if byClass[test.Truth] = append(byClass[test.Truth], at); test.Class != test.Truth {
			wrong = append(wrong, at)
		}
	}
	c := p.newChart("", "")
	c.HideAxes()
	for class, points := range byClass {
		c.marks("", points, draw.CircleGlyph{}, 2.2, classColour(class))
	}
	c.marks("", wrong, draw.RingGlyph{}, 4.2, ink)
	for class, points := range byClass {
		if len(points) > 0 && len(classes) <= mostNamed {
			c.label(medoid(points), classes[class])
		}
	}
	out.Chart = c.svg(chartWidth)
	return out
}

// medoid is the point nearest to all others. Unlike the mean, it lies among them when they form two groups.
func medoid(points plotter.XYs) plotter.XY {
	var best plotter.XY
	least := math.Inf(1)
	for _, a := range points {
		sum := 0.0
		for _, b := range points {
			sum += math.Hypot(a.X-b.X, a.Y-b.Y)
		}
		if sum < least {
			best, least = a, sum
		}
	}
	return best
}

// worstMistakes returns each sample's worst mistake, the most confident first.
func worstMistakes(predictions []train.Prediction) []train.Prediction {
	wrong := slices.DeleteFunc(slices.Clone(predictions), func(p train.Prediction) bool { return p.Class == p.Truth })
	slices.SortStableFunc(wrong, func(a, b train.Prediction) int { return cmp.Compare(b.Margin, a.Margin) })
	seen := map[int]bool{}
	return slices.DeleteFunc(wrong, func(p train.Prediction) bool {
		again := seen[p.Sample]
		seen[p.Sample] = true
		return again
	})
}

func (p *Page) mistakes(data *train.Dataset, classes []string, predictions []train.Prediction) panel {
	const mostShown = 16
	wrong := worstMistakes(predictions)
	out := panel{Title: "Worst mistakes", Note: fmt.Sprintf("Samples that were ever mistaken: %d. The most confident come first, and may be wrongly labelled.", len(wrong))}
	wrong = wrong[:min(len(wrong), mostShown)]
	switch {
	case len(wrong) == 0:
		out.Note = "There were none."
	case len(data.Paths) == 0:
		out.Note += " Rows count from 1 below any header, through the training table and on into a test table."
		out.Table = &table{Header: []string{"Row", "Class", "Taken for", "Margin"}}
		for _, m := range wrong {
			out.Table.Rows = append(out.Table.Rows, []cell{word(fmt.Sprint(m.Sample + 1)), word(classes[m.Truth]), word(classes[m.Class]), figure("%.2f", m.Margin)})
		}
	default:
		for _, m := range wrong {
			path := data.Paths[m.Sample]
			if frame, err := preprocess.DecodeFile(path); err == nil { // It may have gone since it was tested.
				t := p.tile(thumbnail(frame), classes[m.Truth]+" → "+classes[m.Class], visible(filepath.Base(path)))
				t.Source = visible(path)
				out.Tiles = append(out.Tiles, t)
			}
		}
	}
	return out
}
