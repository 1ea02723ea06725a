// Command driver is facerec's side of `make bench`, and the stopwatch for whole processes of either side.
//
// `driver KIND SETTINGS` prepares a job from its settings, which are JSON. For each line on stdin it then
// runs one round, and prints a line of JSON with the wall and processor times, the peak memory and, the first time, the answers.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"facerec/internal/speed"
)

// settings holds those of every kind of job.
type settings struct {
	Model, Gallery, Role string
	// Input is a file or a folder.
	Input, Queries      string
	Width, Height, Size int
	Command             []string
	// Fresh names files that are removed before each round.
	Fresh []string
}

// A job's round is timed. Its other functions are optional.
type job struct {
	before, round func() error
	// answers returns those of the last round, a list for each input.
	answers func() any
	// peak returns the memory of another process, in bytes.
	peak func() int64
	stop func()
	// server is a process whose processor time counts too.
	server int
}

var kinds = map[string]func(settings) (*job, error){
	"process": process, "http": httpClient, "sgemm": sgemm, "network": runNetwork, "search": search, "decode": decode,
	"identify": identify, "classify": classify, "rows": classifyRows, "features": features, "crops": crops, "crowd": crowd,
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 || kinds[os.Args[1]] == nil {
		log.Fatal("usage: driver KIND SETTINGS; `make bench` runs it")
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatalf("driver %s: %v", os.Args[1], err)
	}
}

func run(kind, text string) error {
	var s settings
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		return err
	}
	j, err := kinds[kind](s)
	if err != nil || j == nil { // crops and crowd have no rounds
		return err
	}
	if j.stop != nil {
		defer j.stop()
	}
	if j.peak == nil {
		j.peak = func() int64 { return speed.PeakMemory(os.Getpid()) }
	}
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); j.answers = nil {
		if j.before != nil {
			if err := j.before(); err != nil {
				return err
			}
		}
		used, start := processorTime(j.server), time.Now()
		if err := j.round(); err != nil {
			return err
		}
		reply := map[string]any{"seconds": time.Since(start).Seconds(), "cpu": (processorTime(j.server) - used).Seconds(), "peak": j.peak()}
		if j.answers != nil {
			reply["answers"] = j.answers()
		}
		if err := json.NewEncoder(os.Stdout).Encode(reply); err != nil {
			return err
		}
	}
	return nil
}

// processorTime adds up that of this program, its finished children and a running one.
func processorTime(pid int) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, path := range threads {
		var used time.Duration
		text, _ := os.ReadFile(path)
		_, _ = fmt.Sscan(string(text), &used)
		total += used
	}
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// each returns a job whose round answers for every input.
func each[In, Answer any](inputs []In, answer func(dst []Answer, in In) ([]Answer, error)) *job {
	answers := make([][]Answer, len(inputs))
	return &job{answers: func() any { return answers }, round: func() (err error) {
		for i := 0; i < len(inputs) && err == nil; i++ {
			answers[i], err = answer(answers[i][:0], inputs[i])
		}
		return err
	}}
}
