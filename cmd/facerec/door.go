package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"facerec/internal/kiosk"
	"facerec/internal/kiosk/camera"
	"facerec/internal/kiosk/output"
	"facerec/internal/roster"
	"facerec/preprocess"
)

// doorFlags are the flags of a camera and its outputs, which watch and serve share.
func doorFlags() []cli.Flag {
	const source, outputs = "Camera:", "Outputs:"
	env := func(name string) []string { return []string{"FACEREC_" + name} }
	return []cli.Flag{
		&cli.StringFlag{Name: "size", Category: source, EnvVars: env("SIZE"), Usage: "the source is raw YUV420 of this `WxH`; or the size to ask of a V4L2 device or auto"},
		&cli.IntFlag{Name: "stride", Category: source, Usage: "`BYTES` in a row of raw luma", DefaultText: "the width"},
		&cli.Float64Flag{Name: "fps", Category: source, Value: camera.DefaultFPS, Usage: "the frame `RATE` of a recording that states none"},
		&cli.BoolFlag{Name: "every-frame", Category: source, Usage: "read a pipe or camera whole, like a file", DisableDefaultText: true},

		&cli.StringFlag{Name: "exec", Category: outputs, EnvVars: env("EXEC"), Usage: "run a shell `COMMAND` on each grant, with the name in $FACEREC_LABEL"},
		&cli.DurationFlag{Name: "exec-timeout", Category: outputs, Value: 15 * time.Second, Usage: "stop that command after this `TIME`"},
		&cli.StringFlag{Name: "mqtt", Category: outputs, EnvVars: env("MQTT"), Usage: "publish events to the broker at `URL`: mqtt://USER:PASSWORD@HOST, or mqtts:// for TLS"},
		&cli.StringFlag{Name: "mqtt-topic", Category: outputs, EnvVars: env("MQTT_TOPIC"), Usage: "publish under `TOPIC`/event and TOPIC/status", DefaultText: "facerec/HOSTNAME"},
		&cli.StringFlag{Name: "mqtt-discovery", Category: outputs, Value: "homeassistant", Usage: "Home Assistant's discovery `PREFIX`, or '' for no discovery"},
		&cli.StringFlag{Name: "mqtt-ca", Category: outputs, EnvVars: env("MQTT_CA"), TakesFile: true, Usage: "trust the authority in this PEM `FILE`", DefaultText: "the system's"},
		&cli.StringFlag{Name: "mqtt-cert", Category: outputs, TakesFile: true, Usage: "a client certificate `FILE`"},
		&cli.StringFlag{Name: "mqtt-key", Category: outputs, TakesFile: true, Usage: "its private key `FILE`"},
	}
}

// door is a kiosk.Door with the camera and outputs that the flags name.
type door struct {
	*kiosk.Door
	camera  *camera.Camera
	outputs []output.Output
	log     doorLog

	unprinted atomic.Bool // an event could not be written to stdout
	warnings  int
	warned    time.Time
}

// openDoor starts the camera and outputs. A patient door waits even for a camera that looks misnamed.
func openDoor(c *cli.Context, source string, people *roster.Roster, patient bool) (*door, error) {
	options, err := cameraOptions(c)
	if err != nil {
		return nil, err
	}
	if c.Duration("exec-timeout") <= 0 {
		return nil, usagef(c, "--exec-timeout must be above zero")
	}
	if err := requireLiveness(c, people.Model()); err != nil {
		return nil, err
	}
	d := &door{log: startDoorLog()}
	broker, err := openBroker(c, d.log)
	if err != nil {
		return nil, err
	}
	if broker != nil {
		d.outputs = append(d.outputs, broker)
	}
	options.Patient = patient
	options.Changed = func(trouble error) {
		if broker != nil {
			broker.SetAvailable(trouble == nil)
		}
		d.log.link("camera", trouble)
	}
	if d.camera, err = camera.Open(source, options); err != nil {
		d.closeOutputs()
		return nil, err
	}
	if line := c.String("exec"); line != "" {
		d.outputs = append(d.outputs, output.NewCommand(line, c.Duration("exec-timeout"), os.Stderr, d.log.warn))
	}
	d.outputs = append(d.outputs, output.NewLines(d.print, !d.camera.Live(), d.log.warn))
	recognizer := kiosk.NewRecognizer(people, policy(c).StrangerRate)
	d.Door = kiosk.New(kiosk.Config{Camera: d.camera, Recognizer: recognizer, MinFace: c.Int("min-face"), Emit: d.emit, Warn: d.warn})
	return d, nil
}

func cameraOptions(c *cli.Context) (camera.Options, error) {
	options := camera.Options{FPS: c.Float64("fps"), EveryFrame: c.Bool("every-frame")}
	if !(options.FPS >= 0.01 && options.FPS <= 1000) {
		return options, usagef(c, "--fps must be from 0.01 to 1000")
	}
	size := c.String("size")
	if size == "" && c.IsSet("stride") {
		return options, usagef(c, "--stride needs --size")
	}
	if size == "" {
		return options, nil
	}
	var w, h int
	if _, err := fmt.Sscanf(size, "%dx%d", &w, &h); err != nil || size != fmt.Sprintf("%dx%d", w, h) || w <= 0 || h <= 0 {
		return options, usagef(c, "--size is a width and a height, such as 640x480")
	}
	options.StreamOptions = preprocess.StreamOptions{Width: w, Height: h, Stride: c.Int("stride")}
	if c.IsSet("stride") && options.Stride < w {
		return options, usagef(c, "--stride cannot be less than the width")
	}
	return options, nil
}

// openBroker returns nil without --mqtt.
func openBroker(c *cli.Context, log doorLog) (*output.MQTT, error) {
	if c.String("mqtt") == "" {
		for _, flag := range []string{"mqtt-topic", "mqtt-ca", "mqtt-cert", "mqtt-key"} {
			if c.String(flag) != "" {
				return nil, usagef(c, "--%s needs --mqtt", flag)
			}
		}
		return nil, nil
	}
	broker, err := output.NewMQTT(output.Broker{
		URL: c.String("mqtt"), Topic: c.String("mqtt-topic"), Discovery: c.String("mqtt-discovery"), Version: c.App.Version,
		CAFile: c.String("mqtt-ca"), CertFile: c.String("mqtt-cert"), KeyFile: c.String("mqtt-key"),
	}, func(trouble error) { log.link("broker", trouble) })
	if err != nil {
		return nil, usageError{err}
	}
	return broker, nil
}

// run watches until the source ends or ctx is done, and then lets the outputs finish.
func (d *door) run(ctx context.Context) error {
	defer d.closeOutputs()
	defer d.camera.Close()
	return d.Run(ctx)
}

func (d *door) closeOutputs() {
	for _, o := range d.outputs {
		o.Close()
	}
	d.log.flush()
}

func (d *door) emit(event kiosk.Event) {
	for _, o := range d.outputs {
		o.Send(event)
	}
}

// print leaves the door working when its log's disk is full.
func (d *door) print(event kiosk.Event) {
	if err := printJSON(event); err != nil && !d.unprinted.Swap(true) {
		warn(err)
	}
}

// warn keeps a camera that sends nothing but damaged frames from filling the log.
func (d *door) warn(err error) {
	const freely, thenEvery = 5, time.Minute
	if d.warnings++; d.warnings <= freely || time.Since(d.warned) >= thenEvery {
		d.warned = time.Now()
		d.log.warn(fmt.Errorf("%s: %w", d.camera.Name(), err))
	}
}

// untilSignal returns a context that SIGINT or SIGTERM ends. A second signal ends the program at once.
func untilSignal(c *cli.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
