package report

import (
	"bytes"
	"html/template"
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/palette"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// The page's colours.
var (
	ink   = color.NRGBA{28, 36, 48, 255}
	soft  = color.NRGBA{91, 102, 117, 255}
	faint = color.NRGBA{225, 229, 234, 255}
	blue  = color.NRGBA{37, 99, 176, 255}
	red   = color.NRGBA{203, 60, 46, 255}
	amber = color.NRGBA{222, 150, 30, 255}
)

// classColour steps round the hues by the golden angle, so that any number of classes spread evenly.
func classColour(class int) color.Color {
	hue := 0.58 + 0.381966*float64(class)
	return palette.HSVA{H: hue - float64(int(hue)), S: 0.65 - 0.12*float64(class%3), V: 0.88, A: 1}
}

// chart is a plot in the page's style, which leaves its faults with the page.
type chart struct {
	*plot.Plot
	page *Page
}

func sans(style *text.Style, size vg.Length, c color.Color) {
	style.Font, style.Color = font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, c
}

func (p *Page) newChart(x, y string) chart {
	c := chart{plot.New(), p}
	c.X.Label.Text, c.Y.Label.Text = x, y
	for _, axis := range []*plot.Axis{&c.X, &c.Y} {
		sans(&axis.Label.TextStyle, 10, soft)
		sans(&axis.Tick.Label, 9, soft)
		axis.Color, axis.Tick.Color, axis.Label.Padding = faint, faint, 6
	}
	sans(&c.Legend.TextStyle, 9, ink)
	c.Legend.Top, c.Legend.Left, c.Legend.XOffs, c.Legend.Padding = true, true, 110, 3
	if x != "" {
		grid := plotter.NewGrid()
		grid.Horizontal.Color, grid.Vertical.Color = faint, faint
		c.Add(grid)
	}
	return c
}

// line adds a line, which the legend lists if it has a name.
func (c chart) line(name string, points plotter.XYs, colour color.Color) {
	line, err := plotter.NewLine(points)
	if c.page.check(err); err != nil {
		return
	}
	line.Color, line.Width = colour, 1.6
	if c.Add(line); name != "" {
		c.Legend.Add(name, line)
	}
}

// marks adds a glyph at each point, which the legend lists if they have a name.
func (c chart) marks(name string, points plotter.XYs, shape draw.GlyphDrawer, radius vg.Length, colour color.Color) {
	marks, err := plotter.NewScatter(points)
	if c.page.check(err); err != nil {
		return
	}
	marks.GlyphStyle = draw.GlyphStyle{Color: colour, Radius: radius, Shape: shape}
	if c.Add(marks); name != "" {
		c.Legend.Add(name, marks)
	}
}

// label puts a name above a point.
func (c chart) label(at plotter.XY, name string) {
	labels, err := plotter.NewLabels(plotter.XYLabels{XYs: plotter.XYs{at}, Labels: []string{shortened(name, 16)}})
	if c.page.check(err); err != nil {
		return
	}
	sans(&labels.TextStyle[0], 9.5, color.Black)
	labels.TextStyle[0].XAlign, labels.Offset.Y = text.XCenter, 5
	c.Add(labels)
}

func shortened(name string, most int) string {
	if runes := []rune(name); len(runes) > most {
		name = string(runes[:most-1]) + "…"
	}
	return visible(name)
}

const chartWidth = 420

// svg draws the chart as a picture of its own, in which a browser runs nothing.
func (c chart) svg(height vg.Length) template.URL {
	canvas := vgsvg.New(chartWidth, height)
	c.Draw(draw.Crop(draw.New(canvas), 2, -8, 2, -4))
	var svg bytes.Buffer
	_, err := canvas.WriteTo(&svg)
	c.page.check(err)
	// Arial has the same widths, and more computers have it.
	return dataURL("image/svg+xml", bytes.ReplaceAll(svg.Bytes(), []byte(`"font-family:Liberation Sans`), []byte(`"font-family:Liberation Sans,Arial,sans-serif`)))
}
