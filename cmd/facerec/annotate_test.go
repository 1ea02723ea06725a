package main

import (
	"image"
	"image/color"
	"path/filepath"
	"testing"

	"facerec/infer"
	"facerec/preprocess"
)

func TestAnnotationDrawsEachBoxInItsColourUnderALabel(t *testing.T) {
	a, frame := &album{dir: t.TempDir()}, preprocess.FromImage(image.NewGray(image.Rect(0, 0, 600, 300)))
	faces := []answer{{Label: "ada", Score: 0.9, Box: []int{20, 80, 160, 200}}, {Label: infer.Spoof, Box: []int{320, 80, 160, 200}}}
	if err := a.add("stdin:7", frame, result{Faces: faces}); err != nil {
		t.Fatal(err)
	}
	written, err := preprocess.DecodeFile(filepath.Join(a.dir, "stdin-7.faces.jpg"))
	if err != nil {
		t.Fatal(err)
	}
	picture := written.Image()
	at := func(x, y int) color.RGBA { return color.RGBAModel.Convert(picture.At(x, y)).(color.RGBA) }
	if named, spoof, inside := at(100, 279), at(400, 279), at(100, 180); named.G <= named.R+20 || spoof.R <= spoof.G+20 || inside.G > 8 {
		t.Errorf("the outlines are %v and %v, around %v", named, spoof, inside)
	}
	lettering := 0
	for i := range 160 * 40 {
		if at(20+i%160, 40+i/160).B > 160 {
			lettering++
		}
	}
	if lettering < 40 {
		t.Errorf("the label has %d white pixels", lettering)
	}
}
