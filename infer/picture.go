package infer

import (
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/preprocess"
)

func init() {
	loaders["median"] = func(f *modelfmt.Fields) stage {
		size := f.Int("size", 3, 15)
		f.Require(size%2 == 1, "size is even")
		return &filter{apply: func(scratch *preprocess.Filters, dst, src preprocess.Planes) { scratch.Median(dst, src, size) }}
	}
	loaders["equalize"] = func(*modelfmt.Fields) stage { return &filter{apply: (*preprocess.Filters).Equalize} }
	loaders["tantriggs"] = func(f *modelfmt.Fields) stage {
		return &filter{apply: (*preprocess.Filters).TanTriggs, keepOriginal: f.Int("both", 0, 1) == 1}
	}
	loaders["grey"] = func(*modelfmt.Fields) stage { return grey{} }
	loaders["resize"] = func(f *modelfmt.Fields) stage { return &resize{f.Int("width", 1, 2048), f.Int("height", 1, 2048)} }
}

// filter changes a picture and keeps its size. With keepOriginal, the filtered planes follow the original ones.
type filter struct {
	apply        func(scratch *preprocess.Filters, dst, src preprocess.Planes)
	keepOriginal bool
}

func (f *filter) shape(in Shape) (Shape, error) {
	err := needPicture(in, 1)
	if f.keepOriginal {
		in.C *= 2
	}
	return in, err
}

func (f *filter) run(dst, src Batch, w *Workspace) error {
	for i := range src.N {
		in := src.Planes(i)
		out := preprocess.Planes{C: in.C, H: in.H, W: in.W, Data: dst.Row(i)}
		if f.keepOriginal {
			out.Data = out.Data[copy(out.Data, in.Data):]
		}
		f.apply(stateOf[preprocess.Filters](w, f), out, in)
	}
	return nil
}

type grey struct{}

func (grey) shape(in Shape) (Shape, error) { return Shape{1, in.H, in.W}, needColourOrGrey(in) }

func (grey) run(dst, src Batch, _ *Workspace) error {
	for i := range src.N {
		preprocess.Luma(dst.Row(i), src.Planes(i))
	}
	return nil
}

// resize resamples planes of any range. At the start of a pipeline, the model's input does that instead.
type resize struct{ width, height int }

func (r *resize) shape(in Shape) (Shape, error) {
	return Shape{in.C, r.height, r.width}, needPicture(in, 1)
}

func (r *resize) run(dst, src Batch, w *Workspace) error {
	tall, wide := kernel.View(r.height, src.W, w.floats(r.height*src.W)), kernel.View(src.W, r.height, w.floats(r.height*src.W))
	turned := kernel.View(r.width, r.height, w.floats(r.height*r.width))
	for plane := range src.N * src.C {
		averageRows(tall, kernel.View(src.H, src.W, src.Data[plane*src.H*src.W:][:src.H*src.W]))
		kernel.Transpose(wide, tall)
		averageRows(turned, wide)
		kernel.Transpose(kernel.View(r.height, r.width, dst.Data[plane*r.height*r.width:][:r.height*r.width]), turned)
	}
	return nil
}

// averageRows makes each row of dst the mean of src over the stretch that it covers, and over at least one row.
func averageRows(dst, src kernel.Matrix) {
	step := float64(src.Rows) / float64(dst.Rows)
	for y := range dst.Rows {
		centre, half := (float64(y)+0.5)*step, max(1, step)/2
		from, to := max(0, centre-half), min(float64(src.Rows), centre+half)
		clear(dst.Row(y))
		for row := int(from); float64(row) < to; row++ {
			kernel.Axpy(dst.Row(y), float32((min(to, float64(row+1))-max(from, float64(row)))/(to-from)), src.Row(row))
		}
	}
}
