package store_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"facerec/store"
)

func Example() {
	folder, err := os.MkdirTemp("", "gallery")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)

	gallery, err := store.Open(filepath.Join(folder, "gallery.db"), store.Options{Model: store.Model{ID: "example", Dim: 2}})
	if err != nil {
		log.Fatal(err)
	}
	err = gallery.Update(func(tx *store.Tx) error {
		ada := store.Person{Entry: store.Entry{Name: "Ada"}}
		ada.AddPhoto([]float32{1, 0}, store.FingerprintOf([]byte("the first photo")))
		ada.AddPhoto([]float32{0.8, 0.6}, store.FingerprintOf([]byte("the second photo")))
		return tx.Put(ada)
	})
	if err != nil {
		log.Fatal(err)
	}
	err = gallery.View(func(v *store.View) error {
		for _, person := range v.List() {
			fmt.Println(person.Name, person.Photos)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: Ada 2
}
