package network

import "facerec/internal/kernel"

// Between convolutions, a value lies in panels: sixteen channels of every pixel, then the next sixteen.
// Its extent counts the channels up to a whole panel, and the extra ones hold finite filler.
const lanes = kernel.PanelCols

// padded rounds a number of channels up to whole panels.
func padded(channels int) int { return (channels + lanes - 1) / lanes * lanes }

// band returns some rows of a value in panels, with a row for each pixel.
func (t tensor) band(from, to int) kernel.Panels {
	return kernel.Panels{Rows: (to - from) * t.w, Cols: t.c, Pitch: t.h * t.w * lanes, Data: t.data[from*t.w*lanes:], Peak: t.peak}
}

// panel returns the sixteen channels from col on.
func (t tensor) panel(col int) tensor {
	return tensor{extent: t.with(2, lanes), data: t.data[col*t.h*t.w:][:lanes*t.h*t.w]}
}

// findPeak is for a value in panels that no kernel followed.
func (t tensor) findPeak() {
	if t.peak != nil {
		t.peak.Include(kernel.MaxMagnitude(t.data))
	}
}

// toPanels converts a value whose channels are last.
type toPanels struct{}

func (toPanels) size(in []tensor) (extent, int) { return in[0].with(2, padded(in[0].c)), 1 }

func (toPanels) run(dst tensor, in []tensor, _ *Runner) {
	src := in[0].rows(0, dst.h)
	for col := 0; col < dst.c; col += lanes {
		out, count := dst.panel(col).rows(0, dst.h), min(lanes, src.Cols-col)
		if count < lanes {
			clear(out.Data)
		}
		copyColumns(out.Columns(0, count), src.Columns(col, col+count))
	}
	dst.findPeak()
}

// fromPanels converts a range of channels back.
type fromPanels struct{ first, count int }

func (l fromPanels) size(in []tensor) (extent, int) { return in[0].with(2, l.count), 1 }

func (l fromPanels) run(dst tensor, in []tensor, _ *Runner) {
	for done := 0; done < l.count; {
		skip := (l.first + done) % lanes
		src, count := in[0].panel(l.first+done-skip).rows(0, dst.h), min(lanes-skip, l.count-done)
		copyColumns(dst.rows(0, dst.h).Columns(done, done+count), src.Columns(skip, skip+count))
		done += count
	}
}

func copyColumns(dst, src kernel.Matrix) {
	switch {
	case src.Stride == src.Cols && dst.Stride == src.Cols:
		copy(dst.Data, src.Data[:src.Rows*src.Cols])
	case src.Cols == lanes:
		for i := range src.Rows {
			values := [lanes]float32(src.Data[i*src.Stride:]) // by way of a variable, the copy is inlined
			*(*[lanes]float32)(dst.Data[i*dst.Stride:]) = values
		}
	case src.Cols == 1:
		for i := range src.Rows {
			dst.Data[i*dst.Stride] = src.Data[i*src.Stride]
		}
	default:
		for i := range src.Rows {
			copy(dst.Data[i*dst.Stride:][:src.Cols], src.Data[i*src.Stride:])
		}
	}
}

// eachPanel runs a layer that treats all channels alike, and each alone, on values in panels.
type eachPanel struct{ layer }

// suitsPanels tells whether eachPanel can run a layer, whose inputs have equal numbers of channels.
func suitsPanels(l layer) bool {
	switch l := l.(type) {
	case *pool:
		return !l.mean
	case *binary:
		return l.op == "add" && l.slopes == nil
	}
	return false
}

func (l eachPanel) run(dst tensor, in []tensor, r *Runner) {
	for col := 0; col < dst.c; col += lanes {
		for i, t := range in {
			r.panelOperands[i] = t.panel(col)
		}
		l.layer.run(dst.panel(col), r.panelOperands[:len(in)], r)
	}
	dst.findPeak()
}
