package main

import (
	"iter"
	"runtime"
)

// inOrder works on jobs in parallel, each goroutine with a worker of its own, and hands the outcomes
// to use in the jobs' order.
func inOrder[Job, Outcome any](jobs iter.Seq[Job], newWorker func() func(Job) Outcome, use func(Outcome) error) error {
	type task struct {
		job  Job
		done chan Outcome
	}
	threads := runtime.GOMAXPROCS(0)
	tasks, pending, stop := make(chan task), make(chan chan Outcome, 8*threads), make(chan struct{})
	defer close(stop)
	go func() {
		defer close(pending)
		defer close(tasks)
		for job := range jobs {
			t := task{job, make(chan Outcome, 1)}
			select {
			case pending <- t.done:
				tasks <- t
			case <-stop:
				return
			}
		}
	}()
	for range threads {
		go func() {
			var work func(Job) Outcome // made late: one picture needs one worker
			for t := range tasks {
				if work == nil {
					work = newWorker()
				}
				t.done <- work(t.job)
			}
		}()
	}
	for done := range pending {
		if err := use(<-done); err != nil {
			return err
		}
	}
	return nil
}
