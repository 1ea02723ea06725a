package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"time"

	"github.com/urfave/cli/v2"

	"facerec/internal/speed"
	"facerec/preprocess"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "bench",
		Category:  groupModels,
		Usage:     "time each step of a model on this machine",
		ArgsUsage: "[PICTURE]",
		Description: `Without PICTURE it uses a built-in 640x480 JPEG of one face. Each line has the median time on one
thread, and the rate of all threads together. The gallery is not opened: the search is of made-up people.

Examples:
   facerec bench
   facerec bench -m door.model snapshot.jpg --json`,
		Flags: []cli.Flag{
			modelFlag(), jsonFlag(),
			&cli.DurationFlag{Name: "time", Value: time.Second, Usage: "repeat each step for this `TIME`; a longer one shows a board that throttles"},
		},
		Action: runBench,
	})
}

func runBench(c *cli.Context) error {
	if c.NArg() > 1 {
		return usagef(c, "bench takes at most one picture")
	}
	if c.Duration("time") <= 0 {
		return usagef(c, "--time must be above zero")
	}
	path, err := modelPath(c)
	if err != nil {
		return err
	}
	model, err := openModelAt(path)
	if _, absent := os.Stat(path); errors.Is(absent, fs.ErrNotExist) && c.String("model") == "" {
		warn(fmt.Errorf("%w, so only the steps that need none are timed", err))
	} else if err != nil {
		return err
	}
	file, err := benchPicture(c.Args().First())
	if err != nil {
		return err
	}
	steps, err := speed.Steps(model, file)
	if err != nil {
		return err
	}
	report := struct {
		Machine string         `json:"machine"`
		Threads int            `json:"threads"`
		Steps   []speed.Timing `json:"steps"`
		Peak    int64          `json:"peak_bytes,omitzero"`
	}{Machine: speed.Machine(), Threads: runtime.GOMAXPROCS(0)}
	var text io.Writer = os.Stdout
	if c.Bool("json") {
		text = io.Discard
	}
	fmt.Fprintf(text, "facerec %s on %s\n\n%-28s %12s %14s\n", c.App.Version, report.Machine, "", "one thread", fmt.Sprintf("all %d", report.Threads))
	for _, step := range steps {
		timing, err := step.Time(model, c.Duration("time")/2)
		if err != nil {
			return fmt.Errorf("%s: %w", step.Name, err)
		}
		report.Steps = append(report.Steps, timing)
		fmt.Fprintf(text, "%-28s %9.3f ms %11.1f /s\n", timing.Name, timing.Milliseconds, timing.PerSecond)
	}
	if report.Peak = speed.PeakMemory(os.Getpid()); report.Peak > 0 {
		fmt.Fprintf(text, "%-28s %9d MB\n", "peak memory", report.Peak/1e6)
	}
	if c.Bool("json") {
		return printJSON(report)
	}
	return nil
}

func benchPicture(path string) ([]byte, error) {
	if path == "" {
		return speed.Sample()
	}
	// This refuses a video or a device at once, where reading it whole would fill the memory.
	if _, err := preprocess.DecodeFile(path); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, preprocess.MaxBytes))
}
