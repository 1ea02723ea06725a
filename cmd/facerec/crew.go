package main

import (
	"runtime"
	"sync"
	"sync/atomic"

	"facerec/infer"
)

// crew lends the cores that have no picture of their own to the faces of a group photo.
type crew struct {
	model *infer.Model
	// busy counts the goroutines that are at work on a picture.
	busy     atomic.Int32
	sessions sync.Pool
}

// facesForHelper repay the memory of another session.
const facesForHelper = 2

func newCrew(model *infer.Model) *crew {
	return &crew{model: model, sessions: sync.Pool{New: func() any { return model.NewSession() }}}
}

// share calls do for each of n faces, with the caller's session or a helper's, and returns when all are done.
func (c *crew) share(own *infer.Session, n int, do func(session *infer.Session, face int)) {
	var next atomic.Int32
	work := func(session *infer.Session) {
		for face := int(next.Add(1)) - 1; face < n; face = int(next.Add(1)) - 1 {
			do(session, face)
		}
	}
	var helpers sync.WaitGroup
	for range min(n/facesForHelper-1, runtime.GOMAXPROCS(0)-int(c.busy.Load())) {
		c.busy.Add(1)
		helpers.Go(func() {
			defer c.busy.Add(-1)
			session := c.sessions.Get().(*infer.Session)
			defer c.sessions.Put(session)
			work(session)
		})
	}
	work(own)
	helpers.Wait()
}
