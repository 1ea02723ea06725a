package kernel

// Neighbour is a point near a pixel. It lies right of and below the pixel at Offset, by fractions of
// a pixel in 15 bits.
type Neighbour struct {
	Offset      int32
	Right, Down int16
}

// PatternBlock is the multiple of pixels that Patterns takes, and PatternMax the highest pixel value.
const (
	PatternBlock = 16
	PatternMax   = 1<<14 - 1
)

// PatternRow receives what Patterns finds for each pixel. The first neighbour is the highest bit.
type PatternRow struct {
	// Signs has a bit for each neighbour that is at least the pixel.
	Signs []uint16
	// Large has a bit for each neighbour that differs from the pixel by more than the threshold.
	Large []uint16
	// Spread is the sum of those differences, each divided by four.
	Spread []uint16
}

// Patterns compares a run of pixels, from pixels[start] on, with up to 16 interpolated neighbours each.
// It is all integer arithmetic, so that every processor gives the same codes.
func Patterns(dst PatternRow, pixels []int16, start, stride int, neighbours []Neighbour, threshold int16) {
	n := len(dst.Signs)
	if n == 0 || n%PatternBlock != 0 || len(dst.Large) != n || len(dst.Spread) != n || len(neighbours) == 0 {
		panic("kernel: pattern rows must be whole blocks of one length")
	}
	_ = pixels[start : start+n]
	for _, at := range neighbours {
		_, _ = pixels[start+int(at.Offset)], pixels[start+int(at.Offset)+stride+n]
	}
	patterns(dst.Signs, dst.Large, dst.Spread, pixels, start, stride, neighbours, int32(threshold))
}

func patternsGo(allSigns, allLarge, allSpread []uint16, pixels []int16, start, stride int, neighbours []Neighbour, threshold int32) {
	lerp := func(from, to, fraction int16) int16 { return from + int16((int32(to-from)*int32(fraction)+1<<14)>>15) }
	for i := range allSigns {
		var signs, large, spread uint16
		for _, at := range neighbours {
			p := start + i + int(at.Offset)
			top, bottom := lerp(pixels[p], pixels[p+1], at.Right), lerp(pixels[p+stride], pixels[p+stride+1], at.Right)
			difference := lerp(top, bottom, at.Down) - pixels[start+i]
			size := max(difference, -difference)
			signs = signs<<1 | ^uint16(difference)>>15
			large = large<<1 | uint16(int16(threshold)-size)>>15
			spread += uint16(size) >> 2
		}
		allSigns[i], allLarge[i], allSpread[i] = signs, large, spread
	}
}
