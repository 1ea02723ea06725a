package preprocess

import "facerec/internal/kernel"

// Luma fills a grey plane from RGB planes, with the weights of Rec. 601, or copies a grey one.
func Luma(dst []float32, src Planes) {
	copy(dst, src.Plane(0))
	if src.C == 3 {
		kernel.Scale(dst, 0.299)
		kernel.Axpy(dst, 0.587, src.Plane(1))
		kernel.Axpy(dst, 0.114, src.Plane(2))
	}
}

const hueSide = 12

// HueLen is the number of values in the description that Hues makes.
const HueLen = hueSide * hueSide

// Hues describes an RGB picture's colours whatever its brightness: the square roots of a histogram over
// two opponent axes, in which each pixel is shared among its four nearest bins.
func Hues(dst []float32, src Planes) {
	clear(dst)
	reds, greens, blues := src.Plane(0), src.Plane(1), src.Plane(2)
	// Most materials are near grey, so the axes are finest there. Each runs from 0 to just under hueSide-1.
	axis := func(contrast, brightness float32) (int, float32) {
		v := (contrast/(max(contrast, -contrast)+0.25*brightness) + 1) * (hueSide - 1.01) / 2
		bin := min(max(int(v), 0), hueSide-2)
		return bin, v - float32(bin)
	}
	for i, r := range reds {
		g, b := greens[i], blues[i]
		brightness := max(0, r+g+b)/3 + 8 // black has no hue
		x, right := axis(r-g, brightness)
		y, down := axis((r+g)/2-b, brightness)
		bins := dst[y*hueSide+x:][:hueSide+2]
		bins[0] += (1 - right) * (1 - down)
		bins[1] += right * (1 - down)
		bins[hueSide] += (1 - right) * down
		bins[hueSide+1] += right * down
	}
	kernel.Scale(dst, 1/float32(len(reds)))
	kernel.Sqrt(dst)
}
