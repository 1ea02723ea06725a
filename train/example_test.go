package train_test

import (
	"context"
	"fmt"
	"log"

	"facerec/modelfmt"
	"facerec/train"
)

func ExampleTrain() {
	data, err := train.Load("../testdata/textures/train", "")
	if err != nil {
		log.Fatal(err)
	}
	pipeline, err := train.PresetPipeline("texture", modelfmt.Picture)
	if err != nil {
		log.Fatal(err)
	}
	trained, err := train.Train(context.Background(), data, pipeline, train.Options{Seed: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(trained.Model.Classes) // modelfmt.Save writes the model to a file
	// Output: [brick grass gravel]
}
