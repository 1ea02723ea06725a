package main

import (
	"runtime"
	"sync"
	"testing"

	"facerec/infer"
)

func TestCrewLendsOnlySpareCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	const faces = 20
	for busy, want := range map[int32]int{1: 4, 3: 2, 4: 1} {
		c, own := newCrew(new(infer.Model)), new(infer.Session)
		c.busy.Store(busy)
		var judges [faces]*infer.Session
		var together sync.WaitGroup
		together.Add(want)
		c.share(own, faces, func(session *infer.Session, face int) {
			if judges[face] = session; face < want { // Holding the first faces makes every goroutine take one.
				together.Done()
				together.Wait()
			}
		})
		sessions := map[*infer.Session]bool{}
		for _, session := range judges {
			sessions[session] = true
		}
		if len(sessions) != want || sessions[nil] || !sessions[own] || c.busy.Load() != busy {
			t.Errorf("with %d of 4 cores busy, the sessions were %v, and %d stayed busy; want %d sessions", busy, sessions, c.busy.Load(), want)
		}
	}
}
