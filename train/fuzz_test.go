package train

import (
	"encoding/binary"
	"hash/crc32"
	"testing"

	"facerec/infer"
	"facerec/internal/testenv"
	"facerec/modelfmt"
)

func FuzzPipeline(f *testing.F) {
	for _, spec := range examplePipelines(f) {
		f.Add(spec)
	}
	for _, preset := range Presets() {
		f.Add(preset.Pictures)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		pipeline, err := ParsePipeline(spec)
		if err != nil {
			return
		}
		again, err := ParsePipeline(pipeline.String())
		if err != nil || again.String() != pipeline.String() {
			t.Fatalf("%q is spelled %q, which reads as %q: %v", spec, pipeline, again, err)
		}
	})
}

// FuzzModel changes the header of a sound model, and then mends its size and checksum, so that
// the change reaches the stages. Whatever loads must also run.
func FuzzModel(f *testing.F) {
	var tensors [][]byte
	for i, spec := range examplePipelines(f) {
		if testing.Short() && i%8 != 0 {
			continue
		}
		file := testenv.Must(modelfmt.Encode(testenv.Must(trainOn(f, stripes(1), spec, 1))))
		end := 24 + binary.LittleEndian.Uint32(file[20:])
		f.Add(file[24:end], uint8(len(tensors)), uint32(0), byte(0))
		tensors = append(tensors, file[(end+63)/64*64:])
	}
	rows := stripes(2).Values[:2*side*side]
	f.Fuzz(func(t *testing.T, header []byte, which uint8, place uint32, flip byte) {
		file := append(append([]byte("FACEREC\x00\x01\x00\x00\x00"), make([]byte, 12)...), header...)
		body := tensors[int(which)%len(tensors)]
		file = append(append(file, make([]byte, -len(file)&63)...), body...)
		file[len(file)-1-int(place%uint32(len(body)))] ^= flip
		binary.LittleEndian.PutUint32(file[16:], uint32(len(file)))
		binary.LittleEndian.PutUint32(file[20:], uint32(len(header)))
		binary.LittleEndian.PutUint32(file[12:], crc32.Checksum(file[16:], crc32.MakeTable(crc32.Castagnoli)))
		spec, err := modelfmt.Decode(file)
		if err != nil {
			return
		}
		model, err := infer.New(spec)
		if err != nil {
			return
		}
		predictions, _ := model.NewSession().ClassifyRows(rows)
		for _, p := range predictions {
			if p.Class < 0 || p.Class >= len(spec.Classes) {
				t.Fatalf("class %d of %d", p.Class, len(spec.Classes))
			}
		}
	})
}
