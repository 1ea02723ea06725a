package main

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"facerec/internal/hint"
	"facerec/internal/kiosk/server"
)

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
