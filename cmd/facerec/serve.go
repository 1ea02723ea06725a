package main

import (
	"cmp"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"facerec/internal/hint"
	"facerec/internal/kiosk/server"
)

const (
	defaultListen    = "127.0.0.1:8080"
	apiKeyVariable   = "FACEREC_API_KEY"
	apiKeyCredential = "api-key"
)

func init() {
	const network = "Network:"
	commands = append(commands, &cli.Command{
		Name:     "serve",
		Category: groupDoor,
		Usage:    "serve a web page, a JSON API and the DeepStack face API",
		Description: `Every call needs the key: $FACEREC_API_KEY, or else api.key beside the gallery, which is made on first use.
Away from loopback it speaks TLS, with a certificate of its own unless given one. /openapi.json describes the API.

Examples:
   facerec serve
   facerec serve --listen :8443 --watch /dev/video0 --exec 'pulse-relay 17'
   curl -H "Authorization: Bearer $FACEREC_API_KEY" --data-binary @visitor.jpg http://127.0.0.1:8080/api/identify`,
		Flags: slices.Concat([]cli.Flag{
			modelFlag(), minFaceFlag(), strangerRateFlag(), allowPhotosFlag(),
			&cli.StringFlag{Name: "watch", EnvVars: []string{"FACEREC_WATCH"}, Usage: "also run a door on `SOURCE`, as facerec watch does"},
			&cli.StringFlag{Name: "listen", Category: network, EnvVars: []string{"FACEREC_LISTEN"}, Usage: "listen on `HOST:PORT`; with :PORT, on every address", DefaultText: defaultListen},
			&cli.StringFlag{Name: "tls-cert", Category: network, EnvVars: []string{"FACEREC_TLS_CERT"}, TakesFile: true, Usage: "use the certificate in this PEM `FILE`"},
			&cli.StringFlag{Name: "tls-key", Category: network, EnvVars: []string{"FACEREC_TLS_KEY"}, TakesFile: true, Usage: "its private key `FILE`"},
			&cli.BoolFlag{Name: "plain-http", Category: network, Usage: "do without TLS away from loopback: the network can read the key and the faces", DisableDefaultText: true},
			&cli.StringSliceFlag{Name: "allow-host", Category: network, Usage: "also answer to this public DNS `NAME`, as behind a proxy"},
		}, galleryFlags(), doorFlags()),
		Action: runServe,
	})
}

func checkServeFlags(c *cli.Context) error {
	if (c.String("tls-cert") == "") != (c.String("tls-key") == "") {
		return usagef(c, "--tls-cert and --tls-key go together")
	}
	if c.Bool("plain-http") && c.String("tls-cert") != "" {
		return usagef(c, "--plain-http takes no certificate")
	}
	for _, output := range []string{"exec", "mqtt"} {
		if c.String(output) != "" && c.String("watch") == "" {
			warn(hint.Errorf("name a camera with --watch", "without a camera there are no events for --%s", output))
		}
	}
	return noArguments(c)
}

func runServe(c *cli.Context) error {
	ctx, stop := untilSignal(c)
	defer stop()
	if err := checkServeFlags(c); err != nil {
		return err
	}
	listener, host, err := listen(c)
	if err != nil {
		return err
	}
	defer listener.Close()
	config := server.Config{
		Policy: policy(c), MinFace: c.Int("min-face"), AllowPhotos: c.Bool("allow-photos"),
		Hosts: c.StringSlice("allow-host"), Version: c.App.Version, Warn: warn,
	}
	if config.People, err = openPeople(c, loadModel); err != nil {
		return err
	}
	address, folder := listener.Addr().(*net.TCPAddr), filepath.Dir(config.People.Gallery().Path())
	if address.IP.IsUnspecified() {
		host, _ = os.Hostname()
	} else {
		config.Hosts = append(config.Hosts, host)
	}
	if config.Key, err = apiKey(folder); err != nil {
		return err
	}
	if config.Certificate, err = certificate(c, address.IP, folder, config.Hosts); err != nil {
		return err
	}
	var d *door
	if source := c.String("watch"); source != "" {
		if d, err = openDoor(c, source, config.People, true); err != nil {
			return err
		}
		config.Door = d.Door
	}
	web, scheme := server.New(config), "http"
	if config.Certificate != nil {
		scheme = "https"
	}
	notef("facerec: listening on %s://%s", scheme, net.JoinHostPort(host, strconv.Itoa(address.Port)))

	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return web.Serve(ctx, listener) })
	if d != nil {
		parts.Go(func() error {
			err := d.run(ctx)
			if err == nil && ctx.Err() == nil {
				notef("facerec: %s has ended; the API goes on without a camera", d.camera.Name())
			}
			return err
		})
	}
	return parts.Wait()
}

// listen returns the host too, as the user spelt it.
func listen(c *cli.Context) (net.Listener, string, error) {
	address := cmp.Or(c.String("listen"), defaultListen)
	if _, err := strconv.ParseUint(address, 10, 16); err == nil {
		address = "127.0.0.1:" + address
	}
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, "", usagef(c, "--listen is a host and a port, such as %s, or :8443 for every address", defaultListen)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, "", hint.Errorf("choose another address or port with --listen", "%w", err)
	}
	return listener, host, nil
}
