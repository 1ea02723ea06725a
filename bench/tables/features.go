package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"facerec/internal/atomicfile"
	"facerec/train"
)

// Fronts learn nothing, so their output is the same for every cell.
const (
	lbp36  = "grey,lbp:1:codes=ri,"
	lbp256 = "grey,lbp:1:codes=all,"
)

// pastFront replaces a pipeline's front, and the folders among the arguments, with tables of that front's exact output.
// Reading the pictures again would take longer than most cells do.
func (l lab) pastFront(ctx context.Context, pipeline string, arguments []string) (rest string, tables []string, err error) {
	for _, front := range []string{lbp36, lbp256} {
		rest, found := strings.CutPrefix(pipeline, front)
		if !found {
			continue
		}
		tables = slices.Clone(arguments)
		for i, folder := range arguments {
			if info, err := os.Stat(folder); err != nil || !info.IsDir() {
				continue
			}
			sum := sha256.Sum256([]byte(front + folder))
			tables[i] = filepath.Join(l.work, fmt.Sprintf("features-%x.csv", sum[:8]))
			if _, err := os.Stat(tables[i]); err == nil {
				continue
			}
			if err := writeFeatures(ctx, tables[i], folder, front); err != nil {
				return "", nil, err
			}
		}
		return rest, tables, nil
	}
	return pipeline, arguments, nil
}

// writeFeatures takes them from an evaluation that tests every picture, and trains on one of each class.
func writeFeatures(ctx context.Context, path, folder, front string) error {
	all, err := train.Load(folder, "")
	if err != nil {
		return err
	}
	pipeline, err := train.ParsePipeline(front + "svm:c=1")
	if err != nil {
		return err
	}
	few := &train.Dataset{Input: all.Input}
	for i, label := range all.Labels {
		if !slices.Contains(few.Labels, label) {
			few.Labels, few.Paths = append(few.Labels, label), append(few.Paths, all.Paths[i])
		}
	}
	e, err := train.Evaluate(ctx, few, []train.Pipeline{pipeline}, train.Protocol{Test: all}, train.Options{})
	if err != nil {
		return err
	}
	var text []byte
	for i, p := range e.Results[0].Predictions {
		text = append(text, e.Classes[p.Truth]...)
		for _, v := range e.Results[0].Features.Row(i) {
			text = strconv.AppendFloat(append(text, ','), float64(v), 'g', -1, 32)
		}
		text = append(text, '\n')
	}
	return atomicfile.WriteBytes(path, 0o644, text)
}
