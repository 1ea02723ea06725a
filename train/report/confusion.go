package report

import (
	"cmp"
	"fmt"
	"image"
	"slices"

	"facerec/train"
)

// confusion counts the answers for each true class.
type confusion struct {
	classes []string
	counts  [][]int
	// tested and given add up its rows and its columns.
	tested, given []int
}

func confusionOf(classes []string, predictions []train.Prediction) confusion {
	n := len(classes)
	c := confusion{classes, slices.Collect(slices.Chunk(make([]int, n*n), n)), make([]int, n), make([]int, n)}
	for _, p := range predictions {
		c.counts[p.Truth][p.Class]++
		c.tested[p.Truth]++
		c.given[p.Class]++
	}
	return c
}

// matrix is a confusion matrix as the page draws it.
type matrix struct {
	Classes []string
	Cells   [][]matrixCell
}

// matrixCell has a Shade from 0 to 100.
type matrixCell struct{ Count, Shade int }

// mostNamed is the most classes that a chart has room to name.
const mostNamed = 44

func (p *Page) confusionPanel(c confusion) panel {
	out, n := panel{Title: "Confusion matrix", Note: "A row for each true class, and a column for each answer. Mistakes are red."}, len(c.classes)
	picture := image.NewNRGBA(image.Rect(0, 0, n, n))
	var cells [][]matrixCell
	for truth, counts := range c.counts {
		var row []matrixCell
		for answer, count := range counts {
			colour := tint(answer != truth, percent(count, c.tested[truth])/100)
			if picture.SetNRGBA(answer, truth, colour); n <= mostNamed {
				row = append(row, matrixCell{count, int(colour.A) * 100 / 255})
			}
		}
		cells = append(cells, row)
	}
	if n > mostNamed {
		out.Tiles = []tile{p.tile(picture, "", fmt.Sprintf("From %s at the top left to %s.", c.classes[0], c.classes[n-1]))}
		out.Tiles[0].Large = true
	} else {
		out.Matrix, out.Wide = &matrix{c.classes, cells}, n > 20
	}
	return out
}

func (c confusion) classPanel() panel {
	order := make([]int, len(c.classes))
	for class := range order {
		order[class] = class
	}
	missed := func(class int) int { return c.tested[class] - c.counts[class][class] }
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Compare(percent(missed(b), c.tested[b]), percent(missed(a), c.tested[a]))
	})
	t := &table{Header: []string{"Class", "Tests", "Recall", "Precision", "Most often taken for"}}
	for _, class := range order {
		right, rival := c.counts[class][class], ""
		if wrong := slices.Clone(c.counts[class]); missed(class) > 0 {
			wrong[class] = 0
			most := slices.Max(wrong)
			rival = fmt.Sprintf("%s (%d)", c.classes[slices.Index(wrong, most)], most)
		}
		t.Rows = append(t.Rows, []cell{word(c.classes[class]), figure("%d", c.tested[class]), share(right, c.tested[class]), share(right, c.given[class]), word(rival)})
	}
	return panel{Title: "Each class", Note: "The weakest first, over all splits.", Table: t}
}
