package main

import (
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"
)

// These commands make the files that a script, being text, can't hold.
func init() {
	write := func(ts *testscript.TestScript, name, data string) {
		ts.Check(os.WriteFile(ts.MkAbs(name), []byte(data), 0o600))
	}
	// concat TO FROM... joins files.
	scriptCommands["concat"] = func(ts *testscript.TestScript, _ bool, args []string) {
		var joined strings.Builder
		for _, name := range args[1:] {
			joined.WriteString(ts.ReadFile(name))
		}
		write(ts, args[0], joined.String())
	}
	// private FILE... checks that only the owner may use them.
	scriptCommands["private"] = func(ts *testscript.TestScript, _ bool, args []string) {
		for _, name := range args {
			if info, err := os.Stat(ts.MkAbs(name)); err != nil || info.Mode().Perm() != 0o600 {
				ts.Fatalf("%s is missing, or open to others", name)
			}
		}
	}
	// half FROM TO copies a file's first half.
	scriptCommands["half"] = func(ts *testscript.TestScript, _ bool, args []string) {
		data := ts.ReadFile(args[0])
		write(ts, args[1], data[:len(data)/2])
	}
	// excel FROM TO saves a CSV file as Excel's "Unicode Text": UTF-16, tabs and CRLF.
	scriptCommands["excel"] = func(ts *testscript.TestScript, _ bool, args []string) {
		text := strings.NewReplacer(",", "\t", "\n", "\r\n").Replace(ts.ReadFile(args[0]))
		encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		ts.Check(err)
		write(ts, args[1], encoded)
	}
}
