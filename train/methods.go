package train

import (
	"maps"
	"slices"

	"facerec/train/fit"
)

// Preset is a named pipeline, with a form for each kind of data. An empty form is not offered.
type Preset struct {
	Name, Summary    string
	Pictures, Tables string
	// Subject is what its pictures show, and is empty where the preset suits any.
	Subject Subject
}

// Each family of methods adds to these in the init function of its own file.
var (
	methods = map[string]fit.Method{}
	presets = map[string]Preset{}
)

func addMethods(list ...fit.Method) {
	for _, m := range list {
		methods[m.Name] = m
	}
}

func addPresets(list ...Preset) {
	for _, p := range list {
		presets[p.Name] = p
	}
}

// Methods lists every step that a pipeline can have, by name.
func Methods() []fit.Method { return sortedValues(methods) }

// Presets lists the presets, by name.
func Presets() []Preset { return sortedValues(presets) }

func sortedValues[T any](byName map[string]T) []T {
	var values []T
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		values = append(values, byName[name])
	}
	return values
}
