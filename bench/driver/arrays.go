package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"facerec/infer"
	"facerec/infer/network"
	"facerec/internal/kernel"
	"facerec/internal/roster"
	"facerec/modelfmt"
	"facerec/store"
)

// readRows reads a file of float32 as rows of n values.
func readRows(path string, n int) (rows [][]float32, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for data := make([]byte, 4*n); err == nil; {
		if _, err = io.ReadFull(file, data); errors.Is(err, io.EOF) {
			return rows, nil
		} else if err == nil {
			rows = append(rows, make([]float32, n))
			_, err = binary.Decode(data, binary.LittleEndian, rows[len(rows)-1])
		}
	}
	return nil, err
}

// sgemm multiplies pairs of square matrices, packing included. It answers with the first row of each product.
func sgemm(s settings) (*job, error) {
	n := s.Size
	pairs, err := readRows(s.Input, 2*n*n)
	square := func(values []float32) kernel.Matrix { return kernel.Matrix{Rows: n, Cols: n, Stride: n, Data: values} }
	product := square(make([]float32, n*n))
	return each(pairs, func(dst, pair []float32) ([]float32, error) {
		kernel.Gemm(product, 1, square(pair[:n*n]), false, square(pair[n*n:]), false, 0)
		return append(dst, product.Row(0)...), nil
	}), err
}

func runNetwork(s settings) (*job, error) {
	model, err := modelfmt.Open(s.Model)
	if err != nil {
		return nil, err
	}
	stage := map[string]*modelfmt.Stage{"detector": model.Detector, "liveness": model.Liveness, "embedder": &model.Stages[0]}[s.Role]
	compiled, err := network.Load(stage)
	if err != nil {
		return nil, err
	}
	runner := compiled.NewRunner()
	pictures, err := readRows(s.Input, 3*s.Width*s.Height)
	return each(pictures, func(dst, picture []float32) ([]float32, error) {
		outputs, err := runner.Run(picture, s.Height, s.Width)
		for _, output := range outputs {
			dst = append(dst, output...)
		}
		return dst, err
	}), err
}

// search finds the two nearest templates, as a match needs.
func search(s settings) (*job, error) {
	templates, err := readRows(s.Input, s.Size)
	index := infer.NewIndex(s.Size)
	for slot, template := range templates {
		index.Set(slot, template)
	}
	queries, queriesErr := readRows(s.Queries, s.Size)
	return each(queries, func(slots []int, query []float32) ([]int, error) {
		for _, hit := range index.Search(query, 2, nil) {
			slots = append(slots, hit.Slot)
		}
		return slots, nil
	}), errors.Join(err, queriesErr)
}

// classifyRows takes one row in each call.
func classifyRows(s settings) (*job, error) {
	model, err := infer.Open(s.Model)
	if err != nil {
		return nil, err
	}
	session := model.NewSession()
	rows, err := readRows(s.Input, model.Spec.Input.Channels)
	return each(rows, func(labels []string, row []float32) ([]string, error) {
		predictions, err := session.ClassifyRows(row)
		for _, p := range predictions {
			labels = append(labels, model.Label(p, true))
		}
		return labels, err
	}), err
}

// crowd adds a person to a gallery for each template in Input.
func crowd(s settings) (*job, error) {
	people, err := openPeople(s)
	if err != nil {
		return nil, err
	}
	templates, err := readRows(s.Input, people.Model().EmbeddingLen())
	if err != nil {
		return nil, err
	}
	return nil, people.Update(func(_ roster.View, tx *store.Tx) (err error) {
		for i := 0; i < len(templates) && err == nil; i++ {
			person := store.Person{Entry: store.Entry{Name: fmt.Sprint("person ", i)}}
			person.AddPhoto(templates[i], store.Fingerprint(i))
			err = tx.Put(person)
		}
		return err
	})
}
