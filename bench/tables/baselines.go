package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

// ownClassifier stands in a cell for the softmax layer that a network was trained with.
const ownClassifier = "own classifier"

// cifarNetwork is CIFAR-10 seen through a network that bench/cnn.py trains on its training set.
func cifarNetwork(network string, epochs int) *source {
	s := &source{name: fmt.Sprintf("cifar10-%s-%d", network, epochs)}
	s.arguments = func(ctx context.Context, l lab) ([]string, error) {
		data, err := cifar.arguments(ctx, l)
		if err != nil {
			return nil, err
		}
		graph, backbone := filepath.Join(l.work, s.name+".onnx"), filepath.Join(l.work, s.name+".model")
		if own := (cell{source: s, pipeline: ownClassifier}); l.recorded(own) == nil {
			script := exec.CommandContext(ctx, l.python, "bench/cnn.py", data[0], data[2], "-o", graph, "--network", network, "--epochs", fmt.Sprint(epochs))
			if _, err := l.record(own, script); err != nil {
				return nil, err
			}
		}
		if output, err := exec.CommandContext(ctx, l.facerec, "import", "--features", graph, "-o", backbone).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%w: %s", err, output)
		}
		return append(data, "--backbone", backbone), nil
	}
	return s
}

// baselines are the rows of the SDA paper's tables 3, 5, 6 and 7 that its own method is compared with.
func baselines() table {
	t := table{name: "baselines", header: []string{"Data", "Pipeline", "Accuracy"}}
	for _, b := range []struct {
		study study
		steps string
		paper float64
	}{
		{uspsStudy, "autoencoder:512:256:128:64:32", 94.02},
		{uspsStudy, "reshape:16x16,pcanet:4:4:block=7x7", 94.77},
		{letterStudy, "autoencoder:32:16:15:14", 88.23},
		{letterStudy, "reshape:4x4,pcanet:4:4:block=4x4", 58.23},
		{cifar36Study, "autoencoder:72:36:18:9", 35.21},
		{cifar256Study, "autoencoder:512:256:128:64:32:pretrain=2:epochs=4", 34.48},
		{cifar256Study, "reshape:16x16,pcanet:4:4:block=7x7", 25.69},
	} {
		c := cell{source: b.study.source, pipeline: b.study.front + b.steps + "," + b.study.svm, paper: b.paper, rank: 10 * b.study.rank}
		t.rows = append(t.rows, []cell{{text: b.study.name}, code(c.pipeline), c})
	}
	return t
}

const paperEpochs = 5

// networks puts an SVM on the features of each network that bench/cnn.py trains.
func networks() table {
	t := table{name: "networks", header: []string{"Network", "Epochs", "Its own softmax", "Four PCAs and an SVM on its features"}}
	for _, n := range []struct {
		name   string
		epochs int
		paper  float64
		rank   int
	}{{"paper", paperEpochs, 71.58, 10}, {"lenet", 2, 0, 24}, {"alexnet", 1, 0, 31}} {
		s := cifarNetwork(n.name, n.epochs)
		t.rows = append(t.rows, []cell{
			{text: n.name}, {text: fmt.Sprint(n.epochs)},
			{source: s, pipeline: ownClassifier, paper: n.paper, rank: n.rank}, {source: s, pipeline: "pca:200,pca:150,pca:100,pca:50,svm:c=1", rank: n.rank + 1},
		})
	}
	return t
}

// onNetwork is the paper's table 9.
func onNetwork() table {
	s := study{
		source: cifarNetwork("paper", paperEpochs), dims: []int{200, 150, 100, 50}, classes: 10, svm: "svm:c=1",
		lengths: []string{"", "100", "200", "500", "1000", "inf"}, paper: map[string][]float64{
			"pca": {73.47, 73.48, 73.64, 73.45, 73.20, 72.05},
			"lda": {72.08, 72.41, 71.98, 60.98, 61.24, 69.72},
			"mds": {73.20, 73.40, 73.25, 73.21, 73.19, 71.93},
		},
	}
	t := table{name: "on-network", header: []string{"Layer", "Deep"}}
	for _, length := range s.lengths[1:] {
		t.header = append(t.header, "L = "+length)
	}
	for j, layer := range []string{"pca", "lda", "mds"} {
		row := []cell{{text: layer}}
		for i, length := range s.lengths {
			c := s.cell(layer, s.dims, length)
			c.paper, c.rank = s.paper[layer][i], []int{12, 42, 22, 50, 60, 40}[i]+[]int{0, 6, 20}[j]
			row = append(row, c)
		}
		t.rows = append(t.rows, row)
	}
	return t
}

func init() { tables = append(tables, baselines(), networks(), onNetwork()) }
