package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"facerec/internal/roster"
)

// DoorRates are the stranger rates at which a trial must count for a smooth curve.
func DoorRates() (rates []float64) {
	for step := 1; step <= 56; step++ {
		rates = append(rates, math.Pow(10, -float64(step)/8))
	}
	return rates
}

// Door shows a trial on the named photos: misses against strangers let in, around the tally in use.
func Door(data string, trial roster.TrialResult, inUse roster.Tally) *Page {
	rate := func(part, whole int) string { return fmt.Sprintf("%.2f%%", percent(part, whole)) }
	p := &Page{Title: "Door trial", Subject: visible(data), Facts: []fact{{rate(inUse.Missed, inUse.Probes), fmt.Sprintf("missed, of %d members' tries", inUse.Probes)}}}
	if inUse.Strangers > 0 {
		p.Facts = append(p.Facts, fact{rate(inUse.LetIn, inUse.Strangers), fmt.Sprintf("let in, of %d strangers' tries", inUse.Strangers)})
	}
	p.Facts = append(p.Facts, fact{fmt.Sprint(trial.Members), "members"}, fact{fmt.Sprint(len(trial.Refused)), "enrolment photos refused"})

	tallies := slices.SortedFunc(slices.Values(trial.Tallies), func(a, b roster.Tally) int { return cmp.Compare(b.Rate, a.Rate) })
	tallies = slices.DeleteFunc(tallies, func(t roster.Tally) bool { return math.IsInf(float64(t.Threshold), 0) })
	p.add("Misses against strangers", "An absent member is a member's photo, tried as if that person were not enrolled.",
		p.tradeOff(tallies, inUse), p.againstThreshold(tallies, inUse), rateTable(tallies, inUse))
	return p
}

func missed(t roster.Tally) float64    { return percent(t.Missed, t.Probes) }
func letIn(t roster.Tally) float64     { return percent(t.LetIn, t.Strangers) }
func absentees(t roster.Tally) float64 { return percent(t.AbsenteesLetIn, t.Absentees) }
func threshold(t roster.Tally) float64 { return float64(t.Threshold) }

func curve(tallies []roster.Tally, x, y func(roster.Tally) float64) (points plotter.XYs) {
	for _, t := range tallies {
		points = append(points, plotter.XY{X: x(t), Y: y(t)})
	}
	return points
}

func (p *Page) tradeOff(tallies []roster.Tally, inUse roster.Tally) panel {
	c, outsiders := p.newChart("let in (%)", "members missed (%)"), absentees
	if inUse.Absentees > 0 {
		c.line("absent members", curve(tallies, absentees, missed), amber)
	}
	if inUse.Strangers > 0 {
		outsiders = letIn
		c.line("strangers", curve(tallies, letIn, missed), red)
	}
	c.marks("in use", curve([]roster.Tally{inUse}, outsiders, missed), draw.CircleGlyph{}, 4, ink)
	c.X.Scale, c.X.Tick.Marker, c.Y.Scale, c.Y.Tick.Marker = rootScale{}, rootScale{}, rootScale{}, rootScale{}
	c.X.Min, c.Y.Min, c.X.Max, c.Y.Max = 0, 0, max(c.X.Max, 1), max(c.Y.Max, 1)
	return panel{Title: "The trade-off", Note: "The lower left is best. Both axes are stretched near zero.", Chart: c.svg(300)}
}

func (p *Page) againstThreshold(tallies []roster.Tally, inUse roster.Tally) panel {
	c := p.newChart("threshold (cosine)", "share of tries (%)")
	c.line("members missed", curve(tallies, threshold, missed), blue)
	if inUse.Absentees > 0 {
		c.line("absent members let in", curve(tallies, threshold, absentees), amber)
	}
	if inUse.Strangers > 0 {
		c.line("strangers let in", curve(tallies, threshold, letIn), red)
	}
	c.marks("in use", curve([]roster.Tally{inUse}, threshold, missed), draw.CircleGlyph{}, 4, ink)
	c.Y.Scale, c.Y.Tick.Marker, c.Y.Min, c.Y.Max = rootScale{}, rootScale{}, 0, max(2*c.Y.Max, 1) // with room for the legend
	return panel{Title: "By threshold", Note: "A lower --stranger-rate raises the threshold.", Chart: c.svg(300)}
}

// rootScale is an axis of percentages that spreads small ones apart and, unlike a logarithm, has a zero.
type rootScale struct{}

func (rootScale) Normalize(_, high, x float64) float64 { return math.Sqrt(max(x, 0) / high) }

func (rootScale) Ticks(_, high float64) (ticks []plot.Tick) {
	last := -1.0
	for _, x := range []float64{0, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100} {
		if at := math.Sqrt(x / high); at-last > 0.07 && x <= high {
			ticks, last = append(ticks, plot.Tick{Value: x, Label: fmt.Sprint(x)}), at
		}
	}
	return ticks
}

func rateTable(tallies []roster.Tally, inUse roster.Tally) panel {
	count := func(part, whole int) cell { return figure("%d of %d (%.2f%%)", part, whole, percent(part, whole)) }
	t := &table{Header: []string{"Stranger rate", "Threshold", "Members missed", "Misnamed", "Strangers let in", "Absent members let in"}}
	for _, row := range slices.CompactFunc(slices.Clone(tallies), func(a, b roster.Tally) bool { return sameRate(a.Rate, b.Rate) }) {
		name := fmt.Sprintf("1 in %.0f", 1/row.Rate)
		if sameRate(row.Rate, inUse.Rate) {
			name += " (in use)"
		} else if !sameRate(row.Rate, math.Pow(10, math.Round(math.Log10(row.Rate)))) {
			continue
		}
		t.Rows = append(t.Rows, []cell{
			word(name), figure("%.3f", row.Threshold), count(row.Missed, row.Probes), figure("%d", row.Misnamed),
			count(row.LetIn, row.Strangers), count(row.AbsenteesLetIn, row.Absentees),
		})
	}
	return panel{Title: "Counts", Wide: true, Table: t}
}

func sameRate(a, b float64) bool { return math.Abs(a/b-1) < 1e-9 }
