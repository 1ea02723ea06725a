//go:build !edge

package main

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"facerec/internal/testenv/doormodel"
)

func init() {
	// door-model FILE writes a model of the test data's networks.
	scriptCommands["door-model"] = func(ts *testscript.TestScript, _ bool, args []string) {
		data, err := doormodel.Bytes()
		ts.Check(err)
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o600))
	}
}

func TestRatesAreReadAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]rate{
		"0.001": 0.001, "1e-3": 0.001, "0.1%": 0.001, "1/1000": 0.001,
		"0": 0, "1": 0, "1000": 0, "-0.1": 0, "NaN": 0, "1/0": 0, "0/0": 0, "0,001": 0, "1/1,000": 0, "": 0,
	} {
		var got rate
		if err := got.Set(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}
