package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"os"

	"facerec/infer"
	"facerec/internal/roster"
	"facerec/preprocess"
	"facerec/store"
)

func readPictures(folder string) (files [][]byte, err error) {
	for path, err := range preprocess.Walk(folder) {
		data, readErr := os.ReadFile(path)
		if err := errors.Join(err, readErr); err != nil {
			return nil, err
		}
		files = append(files, data)
	}
	return files, nil
}

// eachFrame returns a job that decodes and answers for each picture in a folder. The files are read beforehand.
func eachFrame(folder string, answer func([]string, *preprocess.Frame) ([]string, error)) (*job, error) {
	files, err := readPictures(folder)
	return each(files, func(labels []string, file []byte) ([]string, error) {
		frame, err := preprocess.Decode(file)
		if err != nil {
			return nil, err
		}
		return answer(labels, frame)
	}), err
}

// eachFace is eachFrame with a label for every face.
func eachFace(folder string, model *infer.Model, label func(*infer.Session, *preprocess.Frame, infer.Face) (string, error)) (*job, error) {
	session := model.NewSession()
	return eachFrame(folder, func(labels []string, frame *preprocess.Frame) ([]string, error) {
		faces, err := session.Find(frame, 0)
		for i := 0; i < len(faces) && err == nil; i++ {
			var name string
			name, err = label(session, frame, faces[i])
			labels = append(labels, name)
		}
		return labels, err
	})
}

func decode(s settings) (*job, error) {
	return eachFrame(s.Input, func([]string, *preprocess.Frame) ([]string, error) { return nil, nil })
}

func openPeople(s settings) (*roster.Roster, error) {
	model, err := infer.Open(s.Model)
	if err != nil {
		return nil, err
	}
	return roster.Open(model, s.Gallery, store.Options{})
}

func identify(s settings) (*job, error) {
	people, err := openPeople(s)
	if err != nil {
		return nil, err
	}
	return eachFace(s.Input, people.Model(), func(session *infer.Session, frame *preprocess.Frame, face infer.Face) (string, error) {
		embedding, err := session.Embed(frame, face)
		if err != nil {
			return "", err
		}
		match, err := people.Match(embedding, roster.Policy{})
		return match.Label, err
	})
}

func classify(s settings) (*job, error) {
	model, err := infer.Open(s.Model)
	if err != nil {
		return nil, err
	}
	return eachFace(s.Input, model, func(session *infer.Session, frame *preprocess.Frame, face infer.Face) (string, error) {
		p, err := session.Classify(frame, face)
		return model.Label(p, true), err
	})
}

// features runs a model's first stage alone.
func features(s settings) (*job, error) {
	model, err := infer.Open(s.Model)
	if err != nil {
		return nil, err
	}
	first, err := infer.NewChain(model.Spec.Stages[:1])
	if err != nil {
		return nil, err
	}
	var scratch infer.Workspace
	return eachFace(s.Input, model, func(session *infer.Session, frame *preprocess.Frame, face infer.Face) (string, error) {
		in, err := session.Input(frame, face)
		if scratch.Reset(); err == nil {
			_, err = first.Run(&scratch, in)
		}
		return "", err
	})
}

// crops writes, as float32, the aligned crop and then the embedding of the largest face in each picture.
func crops(s settings) (*job, error) {
	model, err := infer.Open(s.Model)
	if err != nil {
		return nil, err
	}
	out := bufio.NewWriter(os.Stdout)
	session := model.NewSession()
	j, err := eachFrame(s.Input, func(_ []string, frame *preprocess.Frame) ([]string, error) {
		faces, err := session.Find(frame, 0)
		if len(faces) == 0 {
			return nil, err
		}
		crop, err := session.Input(frame, faces[0])
		if err == nil {
			err = binary.Write(out, binary.LittleEndian, crop.Data)
		}
		embedding, embedErr := session.Embed(frame, faces[0])
		return nil, errors.Join(err, embedErr, binary.Write(out, binary.LittleEndian, embedding))
	})
	if err != nil {
		return nil, err
	}
	return nil, errors.Join(j.round(), out.Flush())
}
