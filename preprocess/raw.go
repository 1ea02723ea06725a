package preprocess

import (
	"cmp"
	"fmt"

	"facerec/internal/hint"
)

// rawLayout describes a frame of uncompressed planes: luma, then any Cb and Cr.
type rawLayout struct {
	w, h, stride int
	subX, subY   int // zero where there is no chroma
	limited      bool
}

func yuv420Layout(w, h, stride int, limited bool) (rawLayout, error) {
	l := rawLayout{w, h, cmp.Or(stride, w), 2, 2, limited}
	if l.stride < w {
		return l, hint.Errorf("the stride is the number of bytes in a row of luma, padding included", "a stride of %d is less than the width of %d", stride, w)
	}
	return l, cmp.Or(checkSize("raw frame", w, h), checkSize("raw frame", l.stride, h))
}

func (l rawLayout) chromaBytes() int {
	if l.subX == 0 {
		return 0
	}
	return ceilDiv(l.stride, l.subX) * ceilDiv(l.h, l.subY)
}

func (l rawLayout) bytes() int { return l.stride*l.h + 2*l.chromaBytes() }

func (l rawLayout) frame(data []byte) Frame {
	f := Frame{w: l.w, h: l.h, limited: l.limited}
	f.planes[0] = newPlane(data, l.stride, 1, l.w, l.h, 1, 1)
	if l.subX != 0 {
		f.space = ycbcr
		for c := range 2 {
			f.planes[1+c] = newPlane(data[l.stride*l.h+c*l.chromaBytes():], ceilDiv(l.stride, l.subX), 1, l.w, l.h, l.subX, l.subY)
		}
	}
	return f
}

// FromYUV420 wraps planar Y, Cb and Cr (V4L2's YU12) without copying. A stride of zero means no padding.
// Limited says that luma runs from 16 to 235, as it does from most webcams.
func FromYUV420(data []byte, w, h, stride int, limited bool) (*Frame, error) {
	l, err := yuv420Layout(w, h, stride, limited)
	if err != nil {
		return nil, err
	}
	if len(data) < l.bytes() {
		return nil, shortFrame(len(data), l.bytes())
	}
	f := l.frame(data)
	return &f, nil
}

// FromYUYV wraps packed 4:2:2 (V4L2's YUYV) without copying. Its arguments are those of [FromYUV420].
func FromYUYV(data []byte, w, h, stride int, limited bool) (*Frame, error) {
	if err := checkSize("YUYV frame", w, h); err != nil {
		return nil, err
	}
	row := 4 * ceilDiv(w, 2)
	if stride = cmp.Or(stride, row); stride < row || stride > 4*MaxSide {
		return nil, fmt.Errorf("a stride of %d does not suit YUYV rows of %d bytes", stride, row)
	}
	if need := int64(stride)*int64(h-1) + int64(row); int64(len(data)) < need {
		return nil, shortFrame(len(data), int(need))
	}
	return &Frame{w: w, h: h, space: ycbcr, limited: limited, planes: [3]plane{
		newPlane(data, stride, 2, w, h, 1, 1),
		newPlane(data[1:], stride, 4, w, h, 2, 1),
		newPlane(data[3:], stride, 4, w, h, 2, 1),
	}}, nil
}

func shortFrame(have, need int) error {
	return hint.Errorf("check the frame size and stride against the source's", "the frame is cut short: %d of %d bytes", have, need)
}
