package main

import (
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/term"
)

// progress is a bar on stderr, with an estimate of the time left. It shows on a terminal alone, once
// the work has taken a moment. Of nested work, the outermost that has run that long is shown.
type progress struct {
	name        string
	total, done int
	started     time.Time
	bar         meter
}

// meter draws progress on one line of the terminal.
type meter interface {
	Set(done int) error
	Clear() error
}

var running struct {
	sync.Mutex
	tasks []*progress
}

var stderrIsTerminal = sync.OnceValue(func() bool { return term.IsTerminal(int(os.Stderr.Fd())) })

func startProgress(name string, total int) *progress {
	p := &progress{name: name, total: max(1, total), started: time.Now()}
	running.Lock()
	defer running.Unlock()
	running.tasks = append(running.tasks, p)
	return p
}

// Add is safe for concurrent use.
func (p *progress) Add(steps int) {
	if !stderrIsTerminal() {
		return
	}
	running.Lock()
	defer running.Unlock()
	p.done = min(p.done+steps, p.total)
	// Work that has finished no step has no estimate, so the work inside it shows meanwhile.
	shown := slices.IndexFunc(running.tasks, func(t *progress) bool { return t.done > 0 })
	if shown < 0 || running.tasks[shown] != p || time.Since(p.started) < 300*time.Millisecond {
		return
	}
	if p.bar == nil {
		p.bar = newMeter(printable(p.name), p.total)
	}
	_ = p.bar.Set(p.done)
}

// Done erases the bar.
func (p *progress) Done() {
	running.Lock()
	defer running.Unlock()
	running.tasks = slices.DeleteFunc(running.tasks, func(t *progress) bool { return t == p })
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

// clearProgress makes room for a line of text. The next step draws the bar again.
func clearProgress() {
	running.Lock()
	defer running.Unlock()
	for _, p := range running.tasks {
		if p.bar != nil {
			_ = p.bar.Clear()
		}
	}
}
