package infer

import "facerec/internal/kernel"

// Workspace is the scratch memory of one goroutine. Once it has seen the largest input, it allocates
// nothing. The zero value is ready for use.
type Workspace struct {
	slots  [][]float32
	used   int
	states map[any]any
}

// Reset frees everything that was handed out, the results of Chain.Run included, for reuse.
func (w *Workspace) Reset() { w.used = 0 }

// floats hands out n values of undefined content. A stage's own are freed when it returns.
func (w *Workspace) floats(n int) []float32 {
	if w.used == len(w.slots) {
		w.slots = append(w.slots, nil)
	}
	w.used++
	return kernel.Sized(&w.slots[w.used-1], n)
}

func (w *Workspace) batch(shape Shape, n int) Batch {
	return Batch{shape, n, w.floats(n * shape.Len())}
}

// stateOf returns the value of type T that this workspace keeps for owner, which is zero at first.
func stateOf[T any](w *Workspace, owner any) *T {
	state, ok := w.states[owner].(*T)
	if !ok {
		if w.states == nil {
			w.states = map[any]any{}
		}
		state = new(T)
		w.states[owner] = state
	}
	return state
}
