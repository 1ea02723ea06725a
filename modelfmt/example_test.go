package modelfmt_test

import (
	"fmt"
	"log"

	"facerec/modelfmt"
)

func ExampleLoad() {
	model, err := modelfmt.Load("testdata/v1.model")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(model.Classes), "classes, starting with", model.Stages[0].Spec)
	// Output: 16 classes, starting with tantriggs:both
}
