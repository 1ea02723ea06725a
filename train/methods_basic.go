package train

import (
	"context"
	"math"

	"facerec/modelfmt"
	"facerec/train/fit"
	"facerec/train/subspace"
)

func init() {
	addMethods(
		plain("grey", "drop colour"),
		plain("equalize", "histogram equalisation"),
		plain("unit", "scale each sample to unit length"),
		fit.Method{Name: "resize", Usage: "resize:WxH", Summary: "resample pictures", Role: fit.Fixed, Parse: parseResize, Examples: []string{"resize:9x20"}},
		fit.Method{Name: "reshape", Usage: "reshape:WxH[:channels=1]", Summary: "read a table's rows as pictures", Role: fit.Fixed, Parse: parseReshape, Examples: []string{"reshape:32x8"}},
		fit.Method{Name: "median", Usage: "median[:3]", Summary: "median filter", Role: fit.Fixed, Parse: parseMedian, Examples: []string{"median", "median:5"}},
		fit.Method{
			Name: "tantriggs", Usage: "tantriggs[:both]", Summary: "even out lighting; both keeps the original plane too",
			Role: fit.Fixed, Parse: parseTanTriggs, Examples: []string{"tantriggs", "tantriggs:both"},
		},
		fit.Method{
			Name: "lbp", Usage: "lbp[:RADIUS...][:grid=1x1][:codes=uniform|all|ri|riu][:points=8][:hues][:fold][:last=1]",
			Summary: "histograms of local binary patterns; hues adds one of colour, fold pools left and right, and last weighs the last plane",
			Role:    fit.Fixed, Parse: lbpParser(false, "uniform", "all", "ri", "riu"), Examples: []string{"lbp:1:2:grid=2", "lbp:codes=ri"},
		},
		fit.Method{
			Name: "clbp", Usage: "clbp[:RADIUS...][:grid=1x1][:points=8|16][:hues]", Summary: "histograms of completed local binary patterns",
			Role: fit.Fixed, Parse: lbpParser(true, "riu"), Examples: []string{"clbp:1:3:points=16"},
		},
		fit.Method{
			Name: "standardize", Usage: "standardize", Summary: "give each value mean 0 and deviation 1",
			Parse: func(*fit.Args) fit.Fitter { return standardize{} }, Examples: []string{"standardize"},
		},
		fit.Method{
			Name: "whiten", Usage: "whiten[:160][:rest=1024][:shrink=0.05]", Summary: "PCA and within-class whitening that also suit people never trained on",
			Parse: func(a *fit.Args) fit.Fitter {
				return subspace.Whiten{Dims: a.Int("", 160, 1, 1024), Rest: a.Int("rest", 1024, 1, 8192), Shrink: a.Float("shrink", 0.05, 0.001, 1)}
			},
			Examples: []string{"whiten:12:rest=32"},
		},
	)
	addPresets(
		Preset{
			Name: "face", Summary: "cropped faces", Subject: Faces,
			Pictures: "grey,resize:80x96,tantriggs:both,lbp:2:4:7:grid=3x8:fold:last=3,whiten,unit,embed,pca:0.95,lda,unit,stretch:1024,svm:c=10",
		},
		Preset{
			Name: "texture", Summary: "materials and surfaces, in pictures of any size", Subject: Things,
			Pictures: "clbp:1:2:3:4:6:8:points=16:hues,pca:0.98,wccn,unit,stretch:1024,svm",
		},
	)
}

func plain(name, summary string) fit.Method {
	return fit.Method{
		Name: name, Usage: name, Summary: summary, Role: fit.Fixed, Examples: []string{name},
		Parse: func(*fit.Args) fit.Fitter { return fit.Constant{Kind: name} },
	}
}

func parseResize(args *fit.Args) fit.Fitter {
	width, height := args.Size("", 2048)
	args.Require(width > 0, "it needs a size")
	return fit.Constant{Kind: "resize", Numbers: map[string]float64{"width": float64(width), "height": float64(height)}}
}

func parseReshape(args *fit.Args) fit.Fitter {
	width, height := args.Size("", 2048)
	args.Require(width > 0, "it needs a size")
	return fit.Constant{Kind: "reshape", Numbers: map[string]float64{
		"width": float64(width), "height": float64(height), "channels": float64(args.Int("channels", 1, 1, 64)),
	}}
}

func parseMedian(args *fit.Args) fit.Fitter {
	size := args.Int("", 3, 3, 15)
	args.Require(size%2 == 1, "its size must be odd")
	return fit.Constant{Kind: "median", Numbers: map[string]float64{"size": float64(size)}}
}

func parseTanTriggs(args *fit.Args) fit.Fitter {
	return fit.Constant{Kind: "tantriggs", Numbers: map[string]float64{"both": number(args.Flag("both"))}}
}

func lbpParser(completed bool, choices ...string) func(*fit.Args) fit.Fitter {
	return func(args *fit.Args) fit.Fitter {
		columns, rows := args.Size("grid", 32)
		hues, folded, points, codes := args.Flag("hues"), args.Flag("fold"), args.Int("points", 8, 8, 16), args.Word("codes", choices...)
		radii := args.Ints([]int{1}, 1, 32)
		args.Require(points == 8 || points == 16 && codes == "riu", "points are 8, or 16 with codes=riu")
		args.Require(len(radii) <= 16, "it takes at most 16 radii")
		return fit.Constant{
			Kind: "lbp", Lists: map[string][]int{"radii": radii}, Words: map[string]string{"codes": codes},
			Numbers: map[string]float64{
				"columns": float64(max(1, columns)), "rows": float64(max(1, rows)), "points": float64(points),
				"completed": number(completed), "hues": number(hues), "folded": number(folded), "last": args.Float("last", 1, 0.01, 100),
			},
		}
	}
}

func number(flag bool) float64 {
	if flag {
		return 1
	}
	return 0
}

type standardize struct{}

func (standardize) Fit(_ context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	mean, squares := fit.Mean(data.X), make([]float64, data.X.Cols)
	for i := range data.X.Rows {
		for j, v := range data.X.Row(i) {
			squares[j] += float64(v-mean[j]) * float64(v-mean[j])
		}
	}
	scale := make([]float32, len(mean)) // a constant column says nothing, and stays at zero
	for j, sum := range squares {
		if sum > 1e-60 {
			scale[j] = float32(math.Sqrt(float64(data.X.Rows) / sum))
		}
	}
	return []modelfmt.Stage{fit.Standardize(mean, scale)}, nil
}
