package server

import (
	"context"
	"image"
	"image/draw"
	"testing"

	"facerec/infer"
	"facerec/internal/kiosk"
	"facerec/internal/testenv"
	"facerec/internal/testenv/doormodel"
	"facerec/preprocess"
)

// streetDoor sees Ada from afar.
type streetDoor struct{ fakeDoor }

func (*streetDoor) View(context.Context) (kiosk.View, error) {
	street := image.NewRGBA(image.Rect(0, 0, 1920, 1080))
	draw.Draw(street, street.Rect, image.Black, image.Point{}, draw.Src)
	draw.Draw(street, street.Rect, testenv.Must(preprocess.Decode(ada)).Image(), image.Pt(-900, -400), draw.Src)
	return kiosk.View{Image: street}, nil
}

func TestTheCameraEnrolsNoPasserBy(t *testing.T) {
	model := testenv.Must(infer.Load(doormodel.Path(t)))
	start(t, model, Config{Door: new(streetDoor)}).expect("POST /api/people/Bob/camera", nil, 422, "no face")
	start(t, model, Config{Door: new(streetDoor), MinFace: 40}).expect("POST /api/people/Ada/camera", nil, 200)
}
