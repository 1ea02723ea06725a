//go:build !edge

package main

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
)

func newMeter(name string, total int) meter {
	return progressbar.NewOptions(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(name),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetWidth(24),
		progressbar.OptionUseANSICodes(true), progressbar.OptionShowCount()) // without a count, it is drawn at whole percents alone
}

var outlineFont = sync.OnceValues(func() (*opentype.Font, error) { return opentype.Parse(goregular.TTF) })

// labelFont returns letters that are about size pixels high.
func labelFont(size int) (font.Face, error) {
	outlines, err := outlineFont()
	if err != nil {
		return nil, err
	}
	return opentype.NewFace(outlines, &opentype.FaceOptions{Size: float64(size), DPI: 72})
}
