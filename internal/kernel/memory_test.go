package kernel

import (
	"slices"
	"testing"
)

func TestLastingSlicesAreZeroAndApart(t *testing.T) {
	var all [][]int16
	for i, n := range []int{0, 1, 33, hugePage, 5, hugePage, 3*hugePage/2 + 1, 7} {
		values := Lasting[int16](n)
		if len(values) != n || cap(values) != n || n > 0 && (values[0] != 0 || values[n-1] != 0) {
			t.Fatalf("asked for %d zeros, got %d values with room for %d", n, len(values), cap(values))
		}
		if all = append(all, values); n > 0 {
			values[0], values[n-1] = int16(i), int16(i)
		}
	}
	for i, values := range all[1:] {
		if ends := []int16{values[0], values[len(values)-1]}; !slices.Equal(ends, []int16{int16(i + 1), int16(i + 1)}) {
			t.Errorf("slice %d was overwritten with %v", i+1, ends)
		}
	}
}
