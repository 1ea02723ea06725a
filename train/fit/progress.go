package fit

import (
	"context"
	"fmt"
)

// Observer is told how training goes. Its methods may be called from several goroutines.
type Observer interface {
	// Start announces work of total steps. Tasks may nest, and may take no time at all.
	Start(name string, total int) Task
	// Note reports a choice that the user should know of, such as fewer dimensions than asked for.
	Note(text string)
}

// Task is work in progress. Add is safe for concurrent use.
type Task interface {
	Add(steps int)
	Done()
}

type observerKey struct{}

// Observe returns a context whose work is reported to o. A nil o silences it.
func Observe(ctx context.Context, o Observer) context.Context {
	return context.WithValue(ctx, observerKey{}, o)
}

// Start announces work to the context's observer, if it has one.
func Start(ctx context.Context, name string, total int) Task {
	if o, ok := ctx.Value(observerKey{}).(Observer); ok {
		return o.Start(name, total)
	}
	return unobserved{}
}

// Notef tells the context's observer, if it has one.
func Notef(ctx context.Context, format string, args ...any) {
	if o, ok := ctx.Value(observerKey{}).(Observer); ok {
		o.Note(fmt.Sprintf(format, args...))
	}
}

type unobserved struct{}

func (unobserved) Add(int) {}
func (unobserved) Done()   {}
