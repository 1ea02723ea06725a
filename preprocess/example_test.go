package preprocess_test

import (
	"fmt"
	"log"
	"strings"

	"facerec/preprocess"
)

func ExampleStream() {
	twoPictures := "P5 2 1 255\n\x00\xff" + "P6 1 3 255\nRGBRGBRGB"
	stream := preprocess.NewStream(strings.NewReader(twoPictures), preprocess.StreamOptions{})
	for encoded, err := stream.Next(); err == nil; encoded, err = stream.Next() {
		frame, err := encoded.Decode()
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(frame.Size())
		encoded.Release()
	}
	// Output:
	// 2 1
	// 1 3
}
