// Package modelfmt reads, writes and validates facerec's model file, which docs/model-format.md specifies.
//
// It holds plain data only. Package infer gives the stages their meaning.
package modelfmt

// Model is a list of stages with what is needed to feed them and to judge their output.
type Model struct {
	Input Input `json:"input"`
	// Detector finds faces, whose aligned crops then become the input. Without it, the whole picture does.
	Detector *Stage `json:"detector,omitempty"`
	// Liveness tells a living face from a photo of one.
	Liveness *Stage  `json:"liveness,omitempty"`
	Stages   []Stage `json:"stages"`
	// Embedding is nil where the model cannot fill a gallery.
	Embedding *Embedding `json:"embedding,omitempty"`
	// Classes name the last stage's outputs. They are empty where that stage is no classifier.
	Classes []string `json:"classes,omitempty"`
	// Known is nil where the model has no classes.
	Known *Known `json:"known,omitempty"`
	// Training says how the model was made, for people to read.
	Training map[string]string `json:"training,omitempty"`
}

// InputKind tells pictures from table rows.
type InputKind string

// The kinds of input.
const (
	Picture InputKind = "picture"
	Table   InputKind = "table"
)

// Input describes what the first stage receives: a table row, or planes of grey or RGB from 0 to 255.
type Input struct {
	Kind InputKind `json:"kind"`
	// Channels is 1 or 3 for a picture, and the number of columns for a table.
	Channels int `json:"channels"`
	// Pictures are resampled to Width by Height. Where those are zero, a picture keeps its own size,
	// shrunk until it has at most MaxPixels.
	Width     int `json:"width,omitempty"`
	Height    int `json:"height,omitempty"`
	MaxPixels int `json:"maxPixels,omitempty"`
	// Columns are the feature columns' names, where the training table had a header.
	Columns []string `json:"columns,omitempty"`
	// LabelName is the label column's header, and LabelIndex the number of features before it.
	LabelName  string `json:"labelName,omitempty"`
	LabelIndex int    `json:"labelIndex,omitempty"`
	// Ignored are the places, among all columns and from 0, of those that only identified a row.
	Ignored []int `json:"ignored,omitempty"`
}

// Stage is one step of a model. Kind selects the code that runs it, and so the meaning of the rest.
type Stage struct {
	Kind string `json:"kind"`
	// Spec is the step of the pipeline that this stage came from, with its chosen settings, as in "svm:c=10".
	Spec    string             `json:"spec,omitempty"`
	Numbers map[string]float64 `json:"numbers,omitempty"`
	Words   map[string]string  `json:"words,omitempty"`
	Tensors map[string]*Tensor `json:"tensors,omitempty"`
	// Parts are the stages that this one is made of: an ensemble's members, or a network's layers.
	Parts []Stage `json:"parts,omitempty"`
	// Lists hold short runs of integers, such as a network layer's inputs, strides and padding.
	Lists map[string][]int `json:"lists,omitempty"`
}

// Embedding marks the output that a gallery stores. It is scaled to unit length, and compared by cosine.
type Embedding struct {
	// After is the number of stages that run to produce it.
	After int `json:"after"`
	// ID identifies whatever decides the embedding. A gallery is bound to it.
	ID string `json:"id"`
	// Impostors is nil where no threshold could be calibrated; then nobody can be identified.
	Impostors *Impostors `json:"impostors,omitempty"`
	// Typical is set for models of cropped faces, to refuse pictures unlike their training data.
	Typical *Stage `json:"typical,omitempty"`
}

// Impostors is the normal distribution of atanh(cosine) between embeddings of different people.
type Impostors struct {
	Mean      float64 `json:"mean"`
	Deviation float64 `json:"deviation"`
	// Rate is the share of strangers that is accepted unless the user sets another.
	Rate float64 `json:"rate"`
	// PairRate is the loosest rate allowed for a single comparison, at the default Rate.
	PairRate float64 `json:"pairRate"`
	// AgreeRate is the share of impostor pairs that pass as two photos of one person at enrolment.
	// Where it is 0, it is the square root of PairRate.
	AgreeRate float64 `json:"agreeRate,omitempty"`
}

// Known decides whether an input resembles the class that the classifier chose for it.
type Known struct {
	// After is the number of stages whose output is compared with Prototypes.
	After int `json:"after"`
	// Stages, if any, run on that output first. They serve this comparison alone.
	Stages []Stage `json:"stages,omitempty"`
	// Metric is "cosine", or "distance" for 1/(1+d/Scale) of the Euclidean distance d.
	Metric string  `json:"metric"`
	Scale  float64 `json:"scale,omitempty"`
	// Scales, unless empty, has each class's own value to use for Scale.
	Scales []float64 `json:"scales,omitempty"`
	// Prototypes has a row for each typical sample, sorted by class. Starts[c] is class c's first row.
	Prototypes *Tensor `json:"prototypes"`
	Starts     []int   `json:"starts"`
	// Threshold is the lowest score, against the class's nearest prototype, that earns the class's name.
	Threshold float64 `json:"threshold"`
}
