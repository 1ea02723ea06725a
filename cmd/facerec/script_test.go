package main

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"facerec/internal/testenv"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"facerec": main}) }

// scriptCommands are the commands that scripts have beyond testscript's own. Test files add to them.
var scriptCommands = map[string]func(ts *testscript.TestScript, negated bool, args []string){
	// exits CODE PROGRAM ARGS... is exec that expects one exit status.
	"exits": func(ts *testscript.TestScript, _ bool, args []string) {
		got := 0
		if err := ts.Exec(args[1], args[2:]...); err != nil {
			status, ok := err.(interface{ ExitCode() int })
			if !ok {
				ts.Fatalf("%v", err)
			}
			got = status.ExitCode()
		}
		if strconv.Itoa(got) != args[0] {
			ts.Fatalf("exit status %d, want %s", got, args[0])
		}
	},
}

// TestScripts runs testdata/script. Scripts find the repository's samples in $SAMPLES and, under the
// condition [shared], the research data in $SHARED.
func TestScripts(t *testing.T) {
	if edition != "" {
		t.Skip("the scripts train their models, which takes the full binary")
	}
	shared := os.Getenv(testenv.DataVariable)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		Cmds:                scriptCommands,
		RequireExplicitExec: true,
		Condition:           func(name string) (bool, error) { return name == "shared" && shared != "", nil },
		Setup: func(env *testscript.Env) error {
			env.Setenv("SAMPLES", testenv.Sample(""))
			env.Setenv("SHARED", shared)
			env.Setenv("XDG_DATA_HOME", filepath.Join(env.WorkDir, "xdg"))
			return nil
		},
	})
}
