package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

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
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal does not wait for the drain.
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

// apiKey says where the key is, and never what: a service's log has more readers than its files.
func apiKey(folder string) (string, error) {
	if key := strings.TrimSpace(os.Getenv(apiKeyVariable)); key != "" {
		notef("facerec: the key is $%s", apiKeyVariable)
		return key, os.Unsetenv(apiKeyVariable) // The camera's and the relay's commands have no use for it.
	}
	path := cmp.Or(credential(apiKeyCredential), filepath.Join(folder, "api.key"))
	var key string
	err := server.MakeKey(path)
	if err == nil {
		key, err = firstLine(path)
	}
	if key = strings.TrimSpace(key); err == nil && key == "" {
		return "", hint.Errorf("put a key on its first line, or remove the file to get a new one", "%s holds no key", path)
	}
	if err != nil {
		return "", hint.Errorf("set "+apiKeyVariable+", or run as the user who owns the gallery", "cannot keep the API key: %w", err)
	}
	notef("facerec: the key is in %s", path)
	return key, nil
}

// certificate returns nil for plain HTTP.
func certificate(c *cli.Context, address net.IP, folder string, hosts []string) (*tls.Certificate, error) {
	if path := c.String("tls-cert"); path != "" {
		given, err := tls.LoadX509KeyPair(path, c.String("tls-key"))
		if err != nil {
			return nil, hint.Errorf("give a PEM certificate and its unencrypted key", "cannot use the certificate: %w", err)
		}
		return &given, nil
	}
	if address.IsLoopback() || c.Bool("plain-http") {
		return nil, nil
	}
	path := filepath.Join(folder, "tls.crt")
	own, err := server.OwnCertificate(path, filepath.Join(folder, "tls.key"), hosts)
	if err != nil {
		return nil, hint.Errorf("give one with --tls-cert and --tls-key, or move tls.crt and tls.key away to get new ones", "cannot keep a certificate: %w", err)
	}
	fingerprint := strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(own.Certificate[0])), " ", ":")
	notef("facerec: the certificate is %s, with the SHA-256 fingerprint %s", path, fingerprint)
	return &own, nil
}
