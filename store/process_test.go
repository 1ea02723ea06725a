package store

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"facerec/internal/testenv"
)

const childVariable = "FACEREC_STORE_CHILD"

// TestMain lets a test run this binary as a writer that it can kill.
func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		os.Exit(m.Run())
	}
	if err := runChild(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// runChild takes steps: +NAME enrols, -NAME removes, *PREFIX enrols a crowd in one transaction, and
// <BYTES limits the size of files. It prints each step once it is acknowledged.
func runChild(path string, steps []string) error {
	g, err := Open(path, Options{Model: testModel})
	fmt.Println("ready")
	for _, step := range steps {
		if err != nil {
			break
		}
		switch name := step[1:]; step[0] {
		case '+':
			err = enrol(g, name)
		case '-':
			err = remove(g, name)
		case '*':
			err = enrol(g, numbered(name, crowd)...)
		case '<':
			size := testenv.Must(strconv.ParseUint(name, 10, 64))
			err = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: size})
		}
		if err == nil {
			fmt.Println(step)
		}
	}
	return err
}

// crowd is enough people for some blocks to be sent early.
const crowd = 64*earlyBatch + 100

func child(t *testing.T, path string, steps ...string) *exec.Cmd {
	if testing.Short() {
		t.Skip("starts processes")
	}
	cmd := exec.Command(testenv.Must(os.Executable()), append([]string{path}, steps...)...)
	cmd.Env = append(os.Environ(), childVariable+"=1")
	return cmd
}

func after(names []string, step string) []string {
	names = slices.Clone(names)
	switch step[0] {
	case '+':
		names = append(names, step[1:])
	case '*':
		names = append(names, numbered(step[1:], crowd)...)
	default:
		names = slices.DeleteFunc(names, func(name string) bool { return name == step[1:] })
	}
	slices.Sort(names)
	return names
}

func TestKillsLoseNothingAcknowledged(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var path string
	var names []string
	var acknowledged, unborn, unsettled int
	kills := effort(1, 60, 1000)
	// The window of each kind of kill shrinks when the first step gets through, and grows when it does
	// not. So kills fall in the midst of the work, however fast the machine is.
	windows := map[string]time.Duration{"creation": 10 * time.Millisecond, "change": 10 * time.Millisecond, "import": 200 * time.Millisecond}
	for kill := range kills {
		kind, steps := "change", []string{}
		if kill%4 == 0 {
			kind, path, names = "creation", filepath.Join(t.TempDir(), "new", "g.db"), nil
		} else if kill%20 == 19 {
			kind, steps = "import", []string{"*crowd"}
		}
		for i, name := range numbered(strconv.Itoa(kill), 600) {
			if steps = append(steps, "+"+name); i%2 == 1 {
				steps = append(steps, "-"+name)
			}
		}
		cmd := child(t, path, steps...)
		lines := bufio.NewScanner(testenv.Must(cmd.StdoutPipe()))
		check(t, cmd.Start())
		lines.Scan()
		time.Sleep(time.Duration(random.Int64N(int64(windows[kind]))))
		check(t, cmd.Process.Kill())
		next := windows[kind] * 3 / 2
		for lines.Scan() {
			names, steps, next = after(names, lines.Text()), steps[1:], windows[kind]*3/4
			acknowledged++
		}
		windows[kind] = next
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() > 0 {
			t.Fatalf("kill %d: the writer failed on its own", kill)
		}

		got, err := namesAt(path)
		check(t, err)
		if !slices.Equal(got, names) && (len(steps) == 0 || !slices.Equal(got, after(names, steps[0]))) {
			t.Fatalf("kill %d: %d people remain, but %d were acknowledged", kill, len(got), len(names))
		}
		names = got
		if _, err := os.Stat(path); err != nil {
			unborn++
			continue
		}
		if !layoutOf(t, path).settled() {
			unsettled++
		}
		g := testenv.Must(Open(path, Options{}))
		check(t, g.Check())
		if kill%2 == 1 {
			check(t, enrol(g))
			expectOnlyLiveBlocks(t, g)
		}
	}
	t.Logf("%d kills, %d acknowledged changes; %d kills came before the file was born, and %d in mid-erasure", kills, acknowledged, unborn, unsettled)
	if acknowledged < kills/5 {
		t.Error("too few changes were acknowledged to prove anything")
	}
}

func TestFullDiskLosesNothing(t *testing.T) {
	names := numbered("p", 200)
	original := newGallery(t, names...)
	data, failures := testenv.Must(os.ReadFile(original.path)), 0
	for limit := 0; limit < 3*len(data); limit += len(data) / effort(1, 4, 40) {
		for _, step := range []string{"+new", "-p-000007", "*crowd"} {
			check(t, os.WriteFile(original.path, data, 0o600))
			output, err := child(t, original.path, "<"+strconv.Itoa(limit), step).CombinedOutput()
			if err == nil || strings.Contains(string(output), "the change is made") {
				expectNames(t, original.path, after(names, step)...)
			} else if failures++; strings.Contains(string(output), "cannot write") {
				expectNames(t, original.path, names...)
			} else {
				t.Fatalf("%s within %d bytes: %s", step, limit, output)
			}
			check(t, enrol(original, "later"))
			expectOnlyLiveBlocks(t, original)
		}
	}
	if failures == 0 {
		t.Fatal("the disk was never full")
	}

	folder := t.TempDir()
	if err := child(t, filepath.Join(folder, "g.db"), "<9000", "+ada").Run(); err == nil {
		t.Fatal("a gallery fitted in 9000 bytes")
	}
	if files := testenv.Must(os.ReadDir(folder)); len(files) != 1 || files[0].Name() != "g.db.key" {
		t.Errorf("a failed creation left %v", files)
	}
}

func TestEightWritersAndAReader(t *testing.T) {
	path := filepath.Join(t.TempDir(), "g.db")
	reader := testenv.Must(openMirror(path, Options{}))
	var want []string
	var commands []*exec.Cmd
	for writer := range 8 {
		var steps []string
		for _, name := range numbered(strconv.Itoa(writer), effort(1, 15, 200)) {
			steps, want = append(steps, "+"+name, "+guest"+name, "-guest"+name), append(want, name)
		}
		commands = append(commands, child(t, path, steps...))
	}
	var writers sync.WaitGroup
	for _, cmd := range commands {
		writers.Go(func() {
			if output, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, output[max(0, len(output)-300):])
			}
		})
	}
	done := make(chan struct{})
	go func() { writers.Wait(); close(done) }()
	for members, running := 0, true; running; {
		select {
		case <-done:
			running = false
		case <-time.After(200 * time.Microsecond):
		}
		names, err := reader.names()
		names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, "guest") })
		if err != nil || len(names) < members || !running && !slices.Equal(names, want) {
			<-done
			t.Fatalf("the reader saw %d members after %d: %v", len(names), members, err)
		}
		members = len(names)
	}
	expectNames(t, path, want...)
}

func TestAWriterOutwaitsOthersWhoMakeProgress(t *testing.T) {
	g := newGallery(t, "ada")
	holder, waiter := testenv.Must(os.Open(g.path)), testenv.Must(os.Open(g.path))
	defer waiter.Close()
	check(t, lock(holder, syscall.LOCK_EX, 0))
	const patience = 400 * time.Millisecond
	go func() {
		defer holder.Close()
		for began := time.Now(); time.Since(began) < 3*patience/2; time.Sleep(time.Millisecond) {
			_ = os.Chtimes(g.path, time.Time{}, time.Now())
		}
	}()
	check(t, lock(waiter, syscall.LOCK_EX, patience))
}

func TestGuardsRunOneAtATime(t *testing.T) {
	path, full := filepath.Join(t.TempDir(), "g.db"), errors.New("full")
	var writers sync.WaitGroup
	for _, name := range numbered("p", 8) {
		g := testenv.Must(Open(path, Options{Model: testModel}))
		writers.Go(func() {
			err := g.Update(func(tx *Tx) error {
				if tx.Len() >= 3 {
					return full
				}
				return tx.Put(person(name, 128))
			})
			if err != nil && !errors.Is(err, full) {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if names := testenv.Must(namesAt(path)); len(names) != 3 {
		t.Errorf("%q passed a guard that admits three", names)
	}
}

func TestReadersAndWritersDoNotWaitForEachOther(t *testing.T) {
	g := newGallery(t, "ada")
	other := testenv.Must(Open(g.path, Options{Patience: 20 * time.Millisecond}))
	check(t, g.View(func(*View) error { return enrol(other, "bob") }))
	check(t, g.Update(func(*Tx) error {
		expectNames(t, g.path, "ada", "bob")
		if err := enrol(other, "eve"); !errors.Is(err, ErrBusy) {
			t.Errorf("a second writer: %v", err)
		}
		return nil
	}))
}
