package speed

import (
	"bytes"
	_ "embed"
	"image/jpeg"
	"math/rand/v2"

	"facerec/preprocess"
)

// face is from the ORL database (AT&T Laboratories Cambridge; Samaria and Harter 1994).
//
//go:embed face.png
var face []byte

// Sample returns a 640x480 JPEG of one face, with enough noise to be as slow to decode as a camera's.
func Sample() ([]byte, error) {
	portrait, err := preprocess.Decode(face)
	if err != nil {
		return nil, err
	}
	scene, random := preprocess.NewPlanes(3, 480, 640), rand.New(rand.NewPCG(1, 1))
	portrait.WarpTo(scene, preprocess.Affine{0.5, 0, -114, 0, 0.5, -64})
	for i, v := range scene.Data {
		scene.Data[i] = 0.9*v + 20*random.Float32()
	}
	var file bytes.Buffer
	err = jpeg.Encode(&file, scene.Frame().Image(), &jpeg.Options{Quality: 85})
	return file.Bytes(), err
}
