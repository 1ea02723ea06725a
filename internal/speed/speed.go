// Package speed times each step of recognition on this machine, for `facerec bench`.
package speed

import (
	"errors"
	"runtime"
	"slices"
	"time"

	"facerec/infer"
	"facerec/internal/kernel"
)

// A Step is one piece of work.
type Step struct {
	Name string
	// Run does the work once. Goroutines may call it together, each with a session of its own.
	Run func(*infer.Session) error
}

// Timing is how fast a step ran.
type Timing struct {
	Name string `json:"name"`
	// Milliseconds is the median time of a run on one thread.
	Milliseconds float64 `json:"ms"`
	// PerSecond is the number of runs that all threads finish together.
	PerSecond float64 `json:"per_second"`
}

// Time repeats the step for about the given time on one thread, and as long again on all.
// The model is that of Steps.
func (s Step) Time(model *infer.Model, length time.Duration) (Timing, error) {
	sessions := make([]*infer.Session, runtime.GOMAXPROCS(0))
	for i := range sessions {
		if model != nil {
			sessions[i] = model.NewSession()
		}
		if err := s.Run(sessions[i]); err != nil { // a first run packs weights and grows buffers
			return Timing{}, err
		}
	}
	alone, err := s.repeat(sessions[0], length)
	slices.Sort(alone)
	timing := Timing{Name: s.Name, Milliseconds: 1e3 * alone[len(alone)/2].Seconds()}

	together, faults, start := make([][]time.Duration, len(sessions)), make([]error, len(sessions)), time.Now()
	kernel.Parallel(len(sessions), func(i int) { together[i], faults[i] = s.repeat(sessions[i], length) })
	elapsed := time.Since(start)
	timing.PerSecond = float64(len(slices.Concat(together...))) / elapsed.Seconds()
	return timing, errors.Join(append(faults, err)...)
}

// repeat returns the times of at least one run.
func (s Step) repeat(session *infer.Session, length time.Duration) (times []time.Duration, err error) {
	const mostRuns = 1 << 18
	for spent := time.Duration(0); len(times) == 0 || spent < length && len(times) < mostRuns && err == nil; {
		start := time.Now()
		err = s.Run(session)
		times = append(times, time.Since(start))
		spent += times[len(times)-1]
	}
	return times, err
}
