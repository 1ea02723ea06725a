package train

import (
	"cmp"

	"facerec/infer"
	"facerec/preprocess"
	"facerec/train/fit"
	"facerec/train/neural"
	"facerec/train/planar"
	"facerec/train/subspace"
	"facerec/train/svm"
)

const (
	descentUsage  = "[:epochs=N][:batch=N][:rate=R]"
	trainingUsage = descentUsage + "[:noise=S]" + scaleUsage
	stackUsage    = "[:UNITS...][:pretrain=EPOCHS][:prerate=R]" + trainingUsage
	radialUsage   = "[:width=W][:ridge=R]" + scaleUsage
	smoothUsage   = "[:smooth=SHARE]"
	scaleUsage    = "[:scale=auto|common|columns]"

	maxUnits  = 1 << 16
	maxEpochs = 1 << 20
)

func init() {
	addMethods(
		fit.Method{
			Name: "wavelet", Usage: "wavelet[:LEVELS][:haar|db2...db8][:all|energy]", Role: fit.Fixed, Parse: parseWavelet,
			Summary:  "the wavelet approximation, half the size for each level; all adds the last level's details; energy pools the finer ones instead",
			Examples: []string{"wavelet:2", "wavelet:1:db3:all", "wavelet:3:db2:energy"},
		},
		fit.Method{
			Name: "2dpca", Usage: "2dpca[:AXES|SHARE]", Summary: "principal components of a picture's lines, by count or by share of energy (0.95)",
			Parse: func(a *fit.Args) fit.Fitter {
				return planar.PCA2D{Size: subspace.ParseSize(a, subspace.Size{Share: 0.95})}
			},
			Examples: []string{"2dpca:4", "2dpca:0.9", "2dpca:20"},
		},
		fit.Method{
			Name: "pcanet", Usage: "pcanet[:FILTERS...][:filter=3][:block=7x7][:overlap=0]", Parse: parsePCANet,
			Summary:  "banks of principal filters (4:4), then block histograms of their signs",
			Examples: []string{"pcanet", "pcanet:3:filter=5:block=8x4:overlap=0.5"},
		},
		fit.Method{
			Name: "rbm", Usage: "rbm[:UNITS...]" + descentUsage + scaleUsage, Summary: "restricted Boltzmann machines (256), as features", Pretrains: true,
			Parse: func(a *fit.Args) fit.Fitter {
				return neural.RBM{Hidden: parseLayers(a, 256), Descent: parseDescent(a), Scale: parseScale(a)}
			},
			Examples: []string{"rbm:16", "rbm:16:8:epochs=3"},
		},
		fit.Method{
			Name: "autoencoder", Usage: "autoencoder" + stackUsage, Summary: "the code of a stacked autoencoder (256:64)", Pretrains: true,
			Parse: func(a *fit.Args) fit.Fitter {
				t := parseTraining(a)
				return neural.Autoencoder{Hidden: parseLayers(a, 256, 64), Pretraining: parsePretraining(a, t), Training: t}
			},
			Examples: []string{"autoencoder:16:8:epochs=10"},
		},
		fit.Method{
			Name: "bp", Usage: "bp[:UNITS...]" + trainingUsage + smoothUsage, Summary: "a back-propagation network", Role: fit.Classifier,
			Parse: func(a *fit.Args) fit.Fitter {
				return neural.BP{Hidden: parseLayers(a), Training: parseSoftmaxTraining(a)}
			},
			Examples: []string{"bp", "bp:12:8:epochs=30:batch=8:rate=0.05:noise=0:smooth=0:scale=columns"},
		},
		fit.Method{
			Name: "hbpnn", Usage: "hbpnn[:UNITS]" + trainingUsage, Summary: "a small back-propagation network for each class", Role: fit.Classifier,
			Parse: func(a *fit.Args) fit.Fitter {
				return neural.HybridBP{Hidden: a.Int("", 0, 1, maxUnits), Training: parseTraining(a)}
			},
			Examples: []string{"hbpnn:5:epochs=30"},
		},
		fit.Method{
			Name: "rbf", Usage: "rbf[:CENTRES]" + radialUsage, Summary: "a radial basis function network on k-means centres", Role: fit.Classifier,
			Parse: func(a *fit.Args) fit.Fitter {
				return neural.RBF{Centres: a.Int("", 0, 1, neural.MaxCentres), Radial: parseRadial(a)}
			},
			Examples: []string{"rbf", "rbf:12:width=3"},
		},
		fit.Method{
			Name: "hrbfnn", Usage: "hrbfnn[:CENTRES][:rivals=N]" + radialUsage, Summary: "a small RBF network for each class", Role: fit.Classifier,
			Parse: func(a *fit.Args) fit.Fitter {
				return neural.HybridRBF{
					Centres: a.Int("", 0, 1, neural.MaxCentres), Rivals: a.Int("rivals", 0, 1, neural.MaxCentres), Radial: parseRadial(a),
				}
			},
			Examples: []string{"hrbfnn", "hrbfnn:2:rivals=3"},
		},
		fit.Method{
			Name: "mcdfc", Usage: "mcdfc[:folds=3]" + scaleUsage, Role: fit.Classifier, Parse: parseFusion,
			Summary:  "a vote of svm, hrbfnn and hbpnn, weighted by their held-out errors",
			Examples: []string{"mcdfc:folds=2"},
		},
		fit.Method{
			Name: "dbn", Usage: "dbn" + stackUsage + smoothUsage, Role: fit.Classifier, Pretrains: true,
			Summary: "a deep belief network (1000:500): RBMs, a softmax layer, then fine-tuning",
			Parse: func(a *fit.Args) fit.Fitter {
				t := parseSoftmaxTraining(a)
				return neural.DBN{Hidden: parseLayers(a, 1000, 500), Pretraining: parsePretraining(a, t), Training: t}
			},
			Examples: []string{"dbn:32:16"},
		},
	)
	for _, p := range []struct{ name, summary, pictures, tables string }{
		{"bp", "a back-propagation network", "bp:256", "bp:256"},
		{"hbpnn", "a back-propagation network for each class", "hbpnn", "hbpnn"},
		{"rbf", "an RBF network", "rbf", "rbf"},
		{"hrbfnn", "an RBF network for each class", "hrbfnn", "hrbfnn"},
		{"svm", "a support vector machine", "svm", "standardize,svm"},
		{"mcdfc", "a weighted vote of three classifiers", "mcdfc", "mcdfc"},
		{"dbnesr", "a deep belief network", "dbn:1000:500", "dbn:1000:500"},
	} {
		addPresets(Preset{
			Name: p.name, Summary: "cropped faces by wavelets and 2D-PCA, or a table; then " + p.summary, Subject: Faces,
			Pictures: waveletFaces + p.pictures, Tables: p.tables,
		})
	}
}

// waveletFaces makes the features of the DBNESR paper's presets. It adds what the paper's steps lack for
// uneven light and for telling strangers apart.
const waveletFaces = "grey,resize:96x112,median:3,equalize,tantriggs:both,wavelet:4:db2:energy,2dpca:8,whiten:shrink=0.03,unit,embed,pca:0.99,unit,"

func parseWavelet(args *fit.Args) fit.Fitter {
	all, energy := args.Flag("all"), args.Flag("energy")
	var basis preprocess.Wavelet
	for moments, name := range []string{"haar", "db1", "db2", "db3", "db4", "db5", "db6", "db7", "db8"} {
		if basis == 0 && args.Flag(name) {
			basis = max(preprocess.Haar, preprocess.Wavelet(moments))
		}
	}
	levels := args.Int("", 2, 1, infer.MaxWaveletLevels)
	numbers := map[string]float64{"levels": float64(levels), "moments": float64(cmp.Or(basis, preprocess.Haar))}
	if energy {
		args.Require(!all && levels > 1, "energy needs two levels or more, and doesn't go with all")
		numbers["energy"] = 1
		return fit.Constant{Kind: "wavelet", Numbers: numbers}
	}
	bands := []int{int(preprocess.Approximation)}
	if all {
		bands = append(bands, int(preprocess.Horizontal), int(preprocess.Vertical), int(preprocess.Diagonal))
	}
	return fit.Constant{Kind: "wavelet", Lists: map[string][]int{"bands": bands}, Numbers: numbers}
}

func parsePCANet(args *fit.Args) fit.Fitter {
	p := planar.PCANet{
		Filters: args.Ints([]int{4, 4}, 1, infer.MaxPCANetFilters),
		Side:    args.Int("filter", 3, 3, infer.MaxPCANetSide),
		Overlap: args.Float("overlap", 0, 0, 0.75),
	}
	width, height := args.Size("block", 2048)
	p.BlockWidth, p.BlockHeight = cmp.Or(width, 7), cmp.Or(height, 7)
	args.Require(p.Side%2 == 1, "its filters' size must be odd")
	args.Require(len(p.Filters) <= 3, "it takes at most 3 banks")
	return p
}

func parseLayers(args *fit.Args, fallback ...int) []int {
	widths := args.Ints(fallback, 1, maxUnits)
	args.Require(len(widths) <= 16, "it takes at most 16 layers")
	return widths
}

func parseScale(args *fit.Args) neural.Scaling {
	return neural.Scaling(args.Word("scale", string(neural.AutoScale), string(neural.Common), string(neural.Columns)))
}

func parseDescent(args *fit.Args) neural.Descent {
	return neural.Descent{Epochs: args.Int("epochs", 0, 1, maxEpochs), Batch: args.Int("batch", 0, 1, 4096), Rate: args.Float("rate", 0, 1e-9, 1e6)}
}

func parseTraining(args *fit.Args) neural.Training {
	return neural.Training{Descent: parseDescent(args), Scale: parseScale(args), Noise: parseAmount(args, "noise", 100)}
}

func parseSoftmaxTraining(args *fit.Args) neural.Training {
	t := parseTraining(args)
	t.Smooth = parseAmount(args, "smooth", 0.9)
	return t
}

// parseAmount reads a setting for which 0 means none, and not the default.
func parseAmount(args *fit.Args, name string, most float64) float64 {
	if amount := args.Float(name, -1, 0, most); amount >= 0 {
		return cmp.Or(amount, neural.Off)
	}
	return 0
}

func parsePretraining(args *fit.Args, t neural.Training) neural.Descent {
	return neural.Descent{Epochs: args.Int("pretrain", 0, 1, maxEpochs), Batch: t.Batch, Rate: args.Float("prerate", 0, 1e-9, 1e6)}
}

func parseRadial(args *fit.Args) neural.Radial {
	return neural.Radial{Width: args.Float("width", 0, 0.1, 100), Ridge: args.Float("ridge", 0, 1e-9, 1e6), Scale: parseScale(args)}
}

func parseFusion(args *fit.Args) fit.Fitter {
	return neural.Fusion{Folds: args.Int("folds", 0, 2, 20), Scale: parseScale(args), Voters: []neural.Voter{
		{Name: "svm", Fitter: svm.SVM{}},
		{Name: "hrbfnn", Fitter: neural.HybridRBF{Radial: neural.Radial{Scale: neural.Common}}},
		{Name: "hbpnn", Fitter: neural.HybridBP{Training: neural.Training{Scale: neural.Common}}},
	}}
}
