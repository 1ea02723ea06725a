package output

import (
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/url"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	mqtt "github.com/eclipse/paho.mqtt.golang"

	"facerec/internal/hint"
	"facerec/internal/kiosk/private"
)

// Broker describes an MQTT connection.
type Broker struct {
	URL       string // mqtt:// or mqtts://, with any user and password
	Topic     string // events go to Topic/event and availability to Topic/status; "" is facerec/HOSTNAME
	Discovery string // Home Assistant's discovery prefix, or "" for none
	Version   string // of this program, for discovery

	CAFile, CertFile, KeyFile string
}

func (b Broker) eventTopic() string  { return b.Topic + "/event" }
func (b Broker) statusTopic() string { return b.Topic + "/status" }

func defaultTopic() string {
	host, _ := os.Hostname()
	return "facerec/" + cmp.Or(slug(host), "door")
}

func checkTopic(topic string) error {
	const longest = 512
	if strings.ContainsAny(topic, "+#") || strings.HasPrefix(topic, "$") || strings.ContainsFunc(topic, unicode.IsControl) ||
		!utf8.ValidString(topic) || len(topic) > longest {
		return hint.Errorf("use a short topic without +, # or a leading $, such as facerec/front", "%q cannot be published to", topic)
	}
	return nil
}

// clientOptions also returns the broker's name for logs.
func (b Broker) clientOptions() (*mqtt.ClientOptions, string, error) {
	address := b.URL
	if !strings.Contains(address, "://") {
		address = "mqtt://" + address
	}
	u, err := private.ParseURL("broker", address)
	if err != nil {
		return nil, "", err
	}
	name := private.Name(u)
	if u.Path != "" && u.Path != "/" {
		return nil, "", hint.Errorf("give the topic with --mqtt-topic", "%s: a broker's address has no path", name)
	}
	const keepAlive, connectTimeout = 10 * time.Second, 3 * time.Second
	options := mqtt.NewClientOptions().
		SetClientID("facerec"+rand.Text()[:12]).
		SetProtocolVersion(4).
		SetAutoReconnect(false).
		SetKeepAlive(keepAlive).
		SetPingTimeout(keepAlive/2).
		SetDialer(&net.Dialer{Control: giveUpUnacknowledged}).
		SetConnectTimeout(connectTimeout).
		SetWriteTimeout(replyTimeout).
		SetWill(b.statusTopic(), offline, 1, true)
	target := url.URL{User: u.User}
	switch u.Scheme {
	case "mqtt", "tcp":
		if b.CAFile != "" || b.CertFile != "" || b.KeyFile != "" {
			return nil, "", hint.Errorf("use mqtts://", "%s: certificates are given, but this address has no TLS", name)
		}
		target.Scheme, target.Host = "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "1883"))
	case "mqtts", "ssl", "tls":
		target.Scheme, target.Host = "tls", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "8883"))
		if options.TLSConfig, err = b.tlsConfig(u.Hostname()); err != nil {
			return nil, "", err
		}
	default:
		return nil, "", hint.Errorf("use mqtt://HOST, or mqtts://HOST for TLS", "%s is not a broker's address", name)
	}
	options.Servers = []*url.URL{&target}
	return options, name, nil
}

func (b Broker) tlsConfig(host string) (*tls.Config, error) {
	config := &tls.Config{ServerName: host}
	if b.CAFile != "" {
		const advice = "--mqtt-ca takes the PEM file of the authority that signed the broker's certificate"
		pem, err := os.ReadFile(b.CAFile)
		if err != nil {
			return nil, hint.Errorf(advice, "%w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, hint.Errorf(advice, "%s holds no certificate", b.CAFile)
		}
	}
	if b.CertFile != "" || b.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(b.CertFile, cmp.Or(b.KeyFile, b.CertFile))
		if err != nil {
			return nil, hint.Errorf("--mqtt-cert and --mqtt-key take PEM files", "the client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
