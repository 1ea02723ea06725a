// Package roster joins a model to a gallery: who is enrolled, whom a face belongs to, and who may be added.
// The command line and the kiosk both go through it.
package roster

import (
	"facerec/infer"
	"facerec/store"
)

// Roster is a gallery with a search index that follows it. It is safe for concurrent use, holds no
// lock between calls, and needs no closing.
type Roster struct {
	model   *infer.Model
	gallery *store.Gallery
	index   *infer.Index
}

// Binding names a model's embedding as a gallery records it.
func Binding(model *infer.Model) (store.Model, error) {
	if err := model.CanEmbed(); err != nil {
		return store.Model{}, err
	}
	return store.Model{ID: model.Spec.Embedding.ID, Dim: model.EmbeddingLen()}, nil
}

// Open loads a gallery that the model filled. One that does not exist yet is empty. The options' Model,
// Observe and Reserve are set here.
func Open(model *infer.Model, path string, options store.Options) (*Roster, error) {
	var err error
	if options.Model, err = Binding(model); err != nil {
		return nil, err
	}
	r := &Roster{model: model, index: infer.NewIndex(model.EmbeddingLen())}
	options.Observe, options.Reserve = r.index.Set, r.index.Reserve
	if r.gallery, err = store.Open(path, options); err != nil {
		return nil, err
	}
	return r, nil
}

// Model returns the model that the roster was opened with.
func (r *Roster) Model() *infer.Model { return r.model }

// Gallery returns the gallery. The index follows changes that are made through it.
func (r *Roster) Gallery() *store.Gallery { return r.gallery }

// View calls look with the people as they are on disk now, whichever process last changed them. That
// is cheap enough for every face. It fails, without calling look, while the gallery is unreadable or
// damaged. look must not call the Roster's methods.
func (r *Roster) View(look func(View) error) error {
	return r.gallery.View(func(v *store.View) error { return look(View{v, r.index}) })
}

// Update is one transaction, as in store.Gallery.Update. The view includes what change has stored so
// far, and no other process can write until it returns.
func (r *Roster) Update(change func(View, *store.Tx) error) error {
	return r.gallery.Update(func(tx *store.Tx) error { return change(View{&tx.View, r.index}, tx) })
}

// View is the people at one instant. It is valid only during the call that received it.
type View struct {
	*store.View
	index *infer.Index
}

// Neighbour is a person, and the cosine of their template with a face.
type Neighbour struct {
	store.Entry
	Score   float32
	Expired bool
}

// Nearest returns up to k people whose enrolment is in force, nearest first.
func (v View) Nearest(embedding []float32, k int) []Neighbour {
	return v.search(embedding, k, v.Expired)
}

// NearestOfAll is Nearest with the expired included.
func (v View) NearestOfAll(embedding []float32, k int) []Neighbour {
	return v.search(embedding, k, nil)
}

func (v View) search(embedding []float32, k int, skip func(int) bool) []Neighbour {
	hits := v.index.Search(embedding, k, skip)
	neighbours := make([]Neighbour, len(hits))
	for i, hit := range hits {
		neighbours[i] = Neighbour{v.Entry(hit.Slot), hit.Score, v.Expired(hit.Slot)}
	}
	return neighbours
}

// Compare scores a face against one person, expired or not. For a name that nobody has, the error
// matches store.ErrNotFound.
func (v View) Compare(name string, embedding []float32) (Neighbour, error) {
	slot, err := v.Lookup(name)
	if err != nil {
		return Neighbour{}, err
	}
	return Neighbour{v.Entry(slot), v.index.Score(slot, embedding), v.Expired(slot)}, nil
}
