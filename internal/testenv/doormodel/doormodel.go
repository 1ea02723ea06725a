// Package doormodel gives tests a face model, imported from the test data's networks once in each process.
package doormodel

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"facerec/infer"
	"facerec/internal/testenv"
	"facerec/modelfmt"
	"facerec/train/importer"
	"facerec/train/onnx"
)

// The networks, as testenv.Shared names them.
const (
	Detector = "models/face_detection_yunet_2023mar.onnx"
	Embedder = "models/mobilefacenet.onnx"
	Liveness = "models/MiniFASNetV2.onnx"
)

// Bytes returns the file of a model with YuNet, MobileFaceNet and MiniFASNet. Don't change it.
var Bytes = sync.OnceValues(func() ([]byte, error) {
	// Stating the scaling that import would choose saves three quarters of the calibration.
	options := importer.Options{Scaling: importer.ScalingNamed("imagenet")}
	for name, source := range map[string]**importer.Source{Detector: &options.Detector, Embedder: &options.Embedder, Liveness: &options.Liveness} {
		graph, err := onnx.ReadFile(filepath.Join(os.Getenv(testenv.DataVariable), name))
		if err != nil {
			return nil, err
		}
		*source = &importer.Source{Name: filepath.Base(name), Graph: graph}
	}
	model, err := importer.Build(context.Background(), options)
	if err != nil {
		return nil, err
	}
	return modelfmt.Encode(model)
})

// Path writes the model into the test's temporary folder. It skips the test without the test data's networks, or under -short.
func Path(t testing.TB) string {
	t.Helper()
	if testenv.Shared(t, Detector); testing.Short() {
		t.Skip("importing the door model takes too long for -short")
	}
	path := filepath.Join(t.TempDir(), "door.model")
	data, err := Bytes()
	if err == nil {
		err = os.WriteFile(path, data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Open loads the model until the test ends, or skips the test as Path does.
func Open(t testing.TB) *infer.Model {
	t.Helper()
	model, err := infer.Open(Path(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = model.Close() })
	return model
}
