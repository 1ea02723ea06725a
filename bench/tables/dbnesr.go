package main

import "fmt"

// The DBNESR paper's steps, as it gives them.
const (
	cleaned      = "median:3,equalize,"
	plainPCA     = "pca:0.9,"
	waveletPCA   = "wavelet:2,pca:0.9,"
	waveletPCA2D = "wavelet:2,2dpca:0.9,"
)

var (
	orl = pictureFolder("orl", 5, 20)
	// orlBrief has the first five of orl's splits.
	orlBrief = &source{"orl-5", pictureFolder("orl", 5, 5).arguments}

	classifiers = []struct{ name, preset, step string }{
		{"BP", "bp", "bp"}, {"HBPNNs", "hbpnn", "hbpnn"}, {"RBF", "rbf", "rbf"}, {"HRBFNNs", "hrbfnn", "hrbfnn"},
		{"SVM", "svm", "svm"}, {"MCDFC", "mcdfc", "mcdfc"}, {"DBNESR", "dbnesr", "dbn:1000:500"},
	}
)

func code(text string) cell { return cell{text: "`" + text + "`"} }

// presetTable is the paper's table 8, with a second set of faces beside it.
func presetTable() table {
	t := table{name: "orl-presets", header: []string{"Preset", "ORL", "Yale B"}}
	yale := pictureFolder("yaleb", 5, 5)
	for _, c := range classifiers {
		preset := "preset " + c.preset
		t.rows = append(t.rows, []cell{code(c.preset), {source: orl, pipeline: preset}, {source: yale, pipeline: preset, rank: 1}})
	}
	return t
}

// featureTable is the paper's tables 1 and 2, for every classifier.
func featureTable() table {
	t := table{name: "orl-features", header: []string{"Classifier", "PCA", "Wavelet, PCA", "Wavelet, 2D-PCA"}}
	for _, c := range classifiers {
		row := []cell{{text: c.name}}
		for _, features := range []string{plainPCA, waveletPCA, waveletPCA2D} {
			row = append(row, cell{source: orlBrief, pipeline: cleaned + features + c.step, rank: 2})
		}
		t.rows = append(t.rows, row)
	}
	return t
}

// kernelTable is the paper's table 3, for each of its kernels.
func kernelTable() table {
	t := table{name: "orl-svm", header: []string{"Kernel", "One against one", "One against the rest"}}
	for _, kernel := range []string{"linear", "poly", "rbf", "sigmoid"} {
		row := []cell{code(kernel)}
		for _, multi := range []string{"ovo", "ovr"} {
			row = append(row, cell{source: orlBrief, pipeline: fmt.Sprintf("%ssvm:kernel=%s:multi=%s", cleaned+waveletPCA, kernel, multi), rank: 2})
		}
		t.rows = append(t.rows, row)
	}
	return t
}

// shapeTable stands for the paper's table 6. In its last row the RBMs learn nothing.
func shapeTable() table {
	t := table{name: "orl-shapes", header: []string{"Network", "Accuracy"}}
	for _, step := range []string{"dbn:500", "dbn:200:100", "dbn:500:1000", "dbn:1000:500", "dbn:400:200:100", "dbn:1000:500:pretrain=1:prerate=1e-9"} {
		t.rows = append(t.rows, []cell{code(step), {source: orlBrief, pipeline: cleaned + waveletPCA + step, rank: 3}})
	}
	return t
}

// materialTable shows what the presets' features cost on pictures that are not faces.
func materialTable() table {
	t := table{name: "materials", header: []string{"Method", "KTH-TIPS"}}
	for _, method := range []string{"preset rbf", "clbp:1:2:3:4:6:8:points=16,pca:0.98,wccn,unit,dbn"} {
		t.rows = append(t.rows, []cell{code(method), {source: pictureFolder("kth-tips", 40, 1), pipeline: method, rank: 4}})
	}
	return t
}

func init() {
	tables = append(tables, presetTable(), materialTable(), featureTable(), kernelTable(), shapeTable())
}
