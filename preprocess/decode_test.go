package preprocess

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"image"
	"image/color"
	"image/png"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/disintegration/imaging"

	"facerec/internal/hint"
	"facerec/internal/testenv"
)

// twins name another file of the same picture, to compare with.
var twins = map[string]string{
	"bmp/rgb32bf.bmp":         "bmp/rgb24.bmp",          // Pillow refuses its channel masks.
	"jpeg/video-001.rgb.jpeg": "jpeg/video-001.rgb.png", // Pillow smooths its half-size green and blue.
}

// compareWithPillow decodes each picture under a folder, and holds it against what testdata/oracle.py made of it.
func compareWithPillow(t *testing.T, pictures, references string) (compared int) {
	for path, err := range Walk(pictures) {
		if err != nil {
			t.Fatal(err)
		}
		name, _ := filepath.Rel(pictures, path)
		frame, err := DecodeFile(path)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		reference, err := imaging.Open(filepath.Join(references, cmp.Or(twins[name], name)+".png"))
		if err != nil {
			t.Fatal(err)
		}
		got, want := frame.Image().(*image.RGBA), imaging.Clone(reference)
		if got.Rect != want.Rect {
			t.Errorf("%s is %v, want %v", name, got.Rect, want.Rect)
			continue
		}
		var mean, worst float64
		for i, v := range got.Pix {
			difference := math.Abs(float64(v) - float64(want.Pix[i]))
			mean, worst = mean+difference/float64(len(got.Pix)*3/4), max(worst, difference)
		}
		// Lossy decoders round differently, and each has its own way to enlarge chroma.
		lossy := frame.space == ycbcr || strings.Contains(name, ".jp")
		if lossy && mean > 2 || !lossy && worst > 1 {
			t.Errorf("%s differs from Pillow's by %.2f on average, and %v at worst", name, mean, worst)
		}
		compared++
	}
	return compared
}

func TestPixelsAgreeWithPillow(t *testing.T) {
	if n := compareWithPillow(t, "testdata/pictures", "testdata/pillow"); n != len(sampleNames(t)) {
		t.Errorf("compared %d of %d pictures", n, len(sampleNames(t)))
	}
}

func TestImageFilesAgreeWithPillow(t *testing.T) {
	pictures, python, references := testenv.Shared(t, "data/imagefiles"), testenv.Program(t, "python3"), t.TempDir()
	if testing.Short() || exec.Command(python, "-c", "import numpy, PIL").Run() != nil {
		t.Skip("needs a few seconds, and python3 with numpy and pillow")
	}
	if output, err := exec.Command(python, "testdata/oracle.py", pictures, references).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	all, _ := filepath.Glob(filepath.Join(references, "*", "*"))
	if n := compareWithPillow(t, pictures, references); n <= len(all) {
		t.Errorf("compared %d of %d pictures", n, len(all))
	}
}

func TestOrientationsBehindXMP(t *testing.T) {
	jpeg := sample(t, "baseline.jpg")
	stored := pixelsOf(t, jpeg)
	upright := []func(image.Image) *image.NRGBA{
		imaging.Clone, imaging.Clone, imaging.FlipH, imaging.Rotate180, imaging.FlipV,
		imaging.Transpose, imaging.Rotate270, imaging.Transverse, imaging.Rotate90, imaging.Clone,
	}
	for turn, apply := range upright { // 0 and 9 are invalid, and leave the picture as it is.
		for _, order := range []binary.AppendByteOrder{binary.BigEndian, binary.LittleEndian} {
			got, want := pixelsOf(t, withSegments(jpeg, xmp, exif(order, turn))), apply(stored)
			if got.Rect != want.Rect || !bytes.Equal(got.Pix, want.Pix) {
				t.Errorf("orientation %d in %v is wrong", turn, order)
			}
		}
	}
}

func TestJPEGsAsCamerasWriteThem(t *testing.T) {
	jpeg := sample(t, "baseline.jpg")
	for name, data := range map[string][]byte{
		"no Huffman tables": withoutTables(jpeg),
		"no end marker":     jpeg[:len(jpeg)-2],
		"zeros for an end":  slices.Concat(jpeg[:len(jpeg)-2], make([]byte, 100)),
		"padding":           slices.Concat(jpeg, make([]byte, 100)),
		"a thumbnail":       withSegments(jpeg, slices.Concat(exif(binary.BigEndian, 1), sample(t, "grey.jpg"))),
		"damaged EXIF":      withSegments(jpeg, exif(binary.BigEndian, 6)[:20]),
		"a motion photo":    motionPhoto(jpeg),
		"a maker's trailer": slices.Concat(withSegments(jpeg, xmp), []byte("MotionPhoto_Data"), sample(t, "grey.jpg"), []byte("SEFT")),
	} {
		if got := pixelsOf(t, data); !reflect.DeepEqual(got, pixelsOf(t, jpeg)) {
			t.Errorf("%s changes the pixels", name)
		}
		if got := fileOutcomes(t, data); !reflect.DeepEqual(got, map[int]outcome{Still: outcomeOf(Decode(jpeg))}) {
			t.Errorf("a file with %s gives %v", name, got)
		}
	}
}

func TestIndexPastThePaletteIsBlack(t *testing.T) {
	img := image.NewPaletted(image.Rect(0, 0, 2, 1), color.Palette{color.RGBA{200, 0, 0, 255}, color.White, color.White})
	img.Pix[1] = 3
	var data bytes.Buffer
	if err := png.Encode(&data, img); err != nil {
		t.Fatal(err)
	}
	for _, got := range []*image.RGBA{pixelsOf(t, data.Bytes()), FromImage(img).Image().(*image.RGBA)} {
		if !bytes.Equal(got.Pix, []byte{200, 0, 0, 255, 0, 0, 0, 255}) {
			t.Errorf("got %v", got.Pix)
		}
	}
}

func TestOtherFormatsAreRefusedByName(t *testing.T) {
	files := map[string][]byte{"HEIC": heic, "PDF": []byte("%PDF-1.7\n"), "empty": nil, "not a picture": []byte("Please read me.\n")}
	paths, _ := filepath.Glob("testdata/refused/*")
	for _, path := range paths {
		files[filepath.Base(path)], _ = os.ReadFile(path)
	}
	for name, data := range files {
		_, fromMemory := Decode(data)
		_, fromFile := DecodeFile(written(t, data))
		for _, err := range []error{fromMemory, fromFile} {
			advice := map[string]string{"HEIC": "heif-convert", "AVIF": "avifdec"}[name]
			if err == nil || !strings.Contains(err.Error(), name) || hint.Of(err) == "" || !strings.Contains(hint.Of(err), advice) {
				t.Errorf("%s: %v, with the hint %q", name, err, hint.Of(err))
			}
		}
	}
}

func TestATruncatedPictureIsNeverAnotherPicture(t *testing.T) {
	for _, name := range sampleNames(t) {
		data := sample(t, name)
		whole := outcomeOf(Decode(data))
		for n := len(data) - 1; n >= 0; n -= 1 + (len(data)-n)/16 {
			if got := outcomeOf(Decode(data[:n])); got != broken && got != whole {
				t.Errorf("%s cut to %d of %d bytes gives other pixels", name, n, len(data))
			}
		}
	}
}
