package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// A source is a data set with its protocol.
type source struct {
	name string
	// arguments prepares the data, and returns the arguments of `facerec eval` that name and split it.
	arguments func(ctx context.Context, l lab) ([]string, error)
}

// pictureFolder is a source that is split at random.
func pictureFolder(name string, trainPerClass, repeats int) *source {
	return &source{name, func(_ context.Context, l lab) ([]string, error) {
		return []string{filepath.Join(l.data, name), "--train-per-class", fmt.Sprint(trainPerClass), "--repeats", fmt.Sprint(repeats)}, nil
	}}
}

var kthFolds = &source{"kth-tips-folds", func(_ context.Context, l lab) ([]string, error) {
	return []string{filepath.Join(l.data, "kth-tips"), "--folds", "5"}, nil
}}

var usps = &source{"usps", func(_ context.Context, l lab) ([]string, error) {
	return []string{filepath.Join(l.data, "usps", "zip.train.gz"), "--test", filepath.Join(l.data, "usps", "zip.test.gz")}, nil
}}

var letter = &source{"letter", func(_ context.Context, l lab) ([]string, error) {
	const trainingRows = 16000
	all, err := os.ReadFile(filepath.Join(l.data, "letter", "letter-recognition.data"))
	if err != nil {
		return nil, err
	}
	parts := bytes.SplitAfterN(all, []byte("\n"), trainingRows+1)
	last := parts[len(parts)-1]
	train, test := filepath.Join(l.work, "letter-train.csv"), filepath.Join(l.work, "letter-test.csv")
	return []string{train, "--test", test}, errors.Join(os.WriteFile(train, all[:len(all)-len(last)], 0o644), os.WriteFile(test, last, 0o644))
}}

var cifar = &source{"cifar10", func(ctx context.Context, l lab) ([]string, error) {
	folder := filepath.Join(l.work, "cifar10")
	arguments, done := []string{filepath.Join(folder, "train"), "--test", filepath.Join(folder, "test")}, filepath.Join(folder, "unpacked")
	if _, err := os.Stat(done); err == nil {
		return arguments, nil
	}
	if output, err := exec.CommandContext(ctx, "tar", "-xf", filepath.Join(l.data, "cifar10.tar.xz"), "-C", l.work).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, output)
	}
	return arguments, os.WriteFile(done, nil, 0o644)
}}
