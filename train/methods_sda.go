package train

import (
	"facerec/train/fit"
	"facerec/train/subspace"
	"facerec/train/svm"
)

func init() {
	shrink := func(a *fit.Args) float64 { return a.Float("shrink", subspace.Firm, 0, 1) }
	size := func(a *fit.Args) subspace.Size { return subspace.ParseSize(a, subspace.Size{Share: 0.95}) }
	landmarks := func(a *fit.Args) int { return a.Int("landmarks", 0, 10, 4000) }
	addMethods(
		fit.Method{
			Name: "pca", Usage: "pca[:DIMS|SHARE]", Summary: "principal components, by count or by share of energy (0.95)",
			Parse:    func(a *fit.Args) fit.Fitter { return subspace.PCA{Size: size(a)} },
			Examples: []string{"pca:8", "pca:0.9", "pca:5000"},
		},
		fit.Method{
			Name: "ppca", Usage: "ppca[:DIMS|SHARE]", Summary: "probabilistic PCA: components whitened, and damped near the noise level",
			Parse:    func(a *fit.Args) fit.Fitter { return subspace.PPCA{Size: size(a)} },
			Examples: []string{"ppca:8"},
		},
		fit.Method{
			Name: "mds", Usage: "mds[:DIMS|SHARE]", Summary: "classical multidimensional scaling",
			Parse:    func(a *fit.Args) fit.Fitter { return subspace.MDS{Size: size(a)} },
			Examples: []string{"mds:8"},
		},
		fit.Method{
			Name: "sammon", Usage: "sammon[:DIMS|SHARE][:landmarks=N]", Summary: "Sammon mapping; new samples follow their three nearest neighbours",
			Parse:    func(a *fit.Args) fit.Fitter { return subspace.Sammon{Size: size(a), Landmarks: landmarks(a)} },
			Examples: []string{"sammon:4", "sammon:4:landmarks=10"},
		},
		fit.Method{
			Name: "sne", Usage: "sne[:DIMS|SHARE][:perplexity=P][:landmarks=N]",
			Summary: "stochastic neighbour embedding; new samples follow their three nearest neighbours",
			Parse: func(a *fit.Args) fit.Fitter {
				return subspace.SNE{Size: size(a), Perplexity: a.Float("perplexity", 0, 1, 200), Landmarks: landmarks(a)}
			},
			Examples: []string{"sne:4", "sne:4:perplexity=3:landmarks=20"},
		},
		fit.Method{
			Name: "mfa", Usage: "mfa[:DIMS][:within=K][:between=K][:shrink=S]", Summary: "marginal Fisher analysis",
			Parse: func(a *fit.Args) fit.Fitter {
				return subspace.MFA{
					Dims: a.Int("", 0, 1, subspace.MaxDims), Within: a.Int("within", 0, 1, 200), Between: a.Int("between", 0, 1, 200), Shrink: shrink(a),
				}
			},
			Examples: []string{"mfa:6", "mfa:within=2:between=3:shrink=0"},
		},
		fit.Method{
			Name: "lda", Usage: "lda[:DIMS][:shrink=S]", Summary: "linear discriminant analysis with shrinkage",
			Parse: func(a *fit.Args) fit.Fitter {
				return subspace.LDA{Dims: a.Int("", 0, 1, subspace.MaxDims), Shrink: shrink(a)}
			},
			Examples: []string{"lda", "lda:2:shrink=0"},
		},
		fit.Method{
			Name: "wccn", Usage: "wccn[:shrink=S]", Summary: "whitening of what varies within a class",
			Parse:    func(a *fit.Args) fit.Fitter { return subspace.WCCN{Shrink: a.Float("shrink", subspace.Auto, 0, 1)} },
			Examples: []string{"wccn", "wccn:shrink=0.5"},
		},
		fit.Method{
			Name: "stretch", Usage: "stretch[:L|inf]", Summary: "a random projection to L values, then ReLU; inf goes just before svm",
			Parse:    func(a *fit.Args) fit.Fitter { return subspace.Stretch{L: a.Int("", 512, 1, 1<<20)} },
			Examples: []string{"stretch:64"},
		},
		fit.Method{
			Name: "svm", Usage: "svm[:c=C][:gamma=G][:kernel=K][:degree=D][:coef0=R][:multi=ovo|ovr][:search=grid|pso]",
			Summary: "support vector machine; C and gamma are cross-validated unless C is given",
			Role:    fit.Classifier, Parse: svm.Parse,
			Examples: []string{
				"svm", "svm:c=10:multi=ovr", "svm:search=pso", "svm:kernel=linear", "svm:kernel=poly:degree=2",
				"svm:kernel=sigmoid", "svm:kernel=arccos", "svm:kernel=arccos-linear",
			},
		},
	)
	addPresets(Preset{
		Name: "sda", Summary: "any pictures, or a table: stacked projections, the stretch and an SVM",
		Pictures: "resize:96x96,lbp:1:2:4:grid=3x3:hues,pca:128,wccn,unit,stretch:1024,svm",
		Tables:   "standardize,mfa,stretch:inf,svm",
	})
}
