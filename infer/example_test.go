package infer_test

import (
	"fmt"
	"log"

	"facerec/infer"
	"facerec/preprocess"
)

func Example() {
	model, err := infer.Open("../modelfmt/testdata/v1.model")
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	session := model.NewSession()

	frame, err := preprocess.DecodeFile("../testdata/faces/test/s06/6.pgm")
	if err != nil {
		log.Fatal(err)
	}
	faces, err := session.Find(frame, 0)
	if err != nil {
		log.Fatal(err)
	}
	for _, face := range faces {
		prediction, err := session.Classify(frame, face)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(model.Label(prediction, false))
	}
	// Output: s06
}
