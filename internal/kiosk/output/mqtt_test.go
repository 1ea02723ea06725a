//go:build unix

package output

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"facerec/internal/hint"
	"facerec/internal/testenv"
	"facerec/internal/testenv/mosquitto"
)

func connect(t *testing.T, broker Broker) (m *MQTT, changes chan error) {
	changes = make(chan error, 64)
	broker.Topic = "facerec/front"
	m = testenv.Must(NewMQTT(broker, func(err error) { changes <- err }))
	t.Cleanup(m.Close)
	return m, changes
}

func expectGrant(t *testing.T, events mosquitto.Subscription, label string) {
	t.Helper()
	want := `{"time":"2001-09-09T01:46:40Z","event":"granted","label":"` + label + `","score":0.93,"track":7,"frame":412,"event_type":"granted"}`
	if _, got := events.Next(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAGrantIsNeitherRetainedNorKeptThroughARestart(t *testing.T) {
	t.Parallel()
	broker := mosquitto.Start(t, "")
	events := broker.Subscribe("facerec/front/event")
	m, changes := connect(t, Broker{URL: broker.Address})
	m.Send(lateGrant())
	m.Send(grant("ada"))
	expectGrant(t, events, "ada")

	latecomer := broker.Subscribe("facerec/front/event")
	m.Send(grant("bob"))
	expectGrant(t, latecomer, "bob")

	broker.Kill()
	if <-changes == nil {
		t.Fatal("the lost connection was not reported")
	}
	m.Send(grant("missed"))
	broker.Resume()
	events = broker.Subscribe("facerec/front/event")
	broker.Subscribe("facerec/front/status").Await(online)
	m.Send(grant("cy"))
	expectGrant(t, events, "cy")
}

func TestAFrozenBrokerFindsNoGrantOnWaking(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for the reply timeout")
	}
	t.Parallel()
	broker := mosquitto.Start(t, "")
	events := broker.Subscribe("facerec/front/event")
	m, changes := connect(t, Broker{URL: broker.Address})
	m.Send(grant("ada"))
	expectGrant(t, events, "ada")
	broker.Signal(syscall.SIGSTOP)
	for range 2 * backlog {
		m.Send(grant("missed"))
	}
	if <-changes == nil {
		t.Fatal("the frozen broker was not reported")
	}
	broker.Signal(syscall.SIGCONT)
	for <-changes != nil {
		continue
	}
	m.Send(grant("bob"))
	expectGrant(t, events, "bob")
}

func TestDiscoveryAndAvailability(t *testing.T) {
	t.Parallel()
	broker := mosquitto.Start(t, "")
	status := broker.Subscribe("facerec/Front door/status")
	m := testenv.Must(NewMQTT(Broker{URL: broker.Address, Topic: "facerec/Front door/", Discovery: "homeassistant"}, func(error) {}))
	status.Await(online)
	m.SetAvailable(false)
	status.Await(offline)
	m.SetAvailable(true)
	status.Await(online)
	m.Close()
	broker.Subscribe("facerec/Front door/status").Await(offline)

	retained := broker.Subscribe("homeassistant/#")
	for range 2 {
		topic, payload := retained.Next()
		var config struct {
			State        string   `json:"state_topic"`
			Availability string   `json:"availability_topic"`
			Types        []string `json:"event_types"`
		}
		testenv.Must(0, json.Unmarshal([]byte(payload), &config))
		if !regexp.MustCompile(`^homeassistant/(event|sensor)/[\w-]+/[\w-]+/config$`).MatchString(topic) ||
			config.State != "facerec/Front door/event" || config.Availability != "facerec/Front door/status" ||
			strings.Contains(topic, "/event/") != (len(config.Types) == 3) {
			t.Errorf("%s: %s", topic, payload)
		}
	}
}

func TestTLSWithAPassword(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	server.Close()
	pair := server.TLS.Certificates[0]
	cert, key, users := filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem"), filepath.Join(dir, "users")
	testenv.Must(0, os.WriteFile(cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}), 0o600))
	testenv.Must(0, os.WriteFile(key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: testenv.Must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))}), 0o600))
	testenv.Must(exec.Command(testenv.Program(t, "mosquitto_passwd"), "-b", "-c", users, "door", "s3cret/x").Output())
	broker := mosquitto.Start(t, "certfile "+cert+"\nkeyfile "+key+"\npassword_file "+users)

	for advice, wrong := range map[string]Broker{
		"--mqtt-ca": {URL: "mqtts://door:s3cret%2Fx@" + broker.Guarded},
		"password":  {URL: "mqtts://door:s3cret@" + broker.Guarded, CAFile: cert},
	} {
		_, changes := connect(t, wrong)
		if err := <-changes; !strings.Contains(hint.Of(err), advice) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("want advice on %s, got %v (%s)", advice, err, hint.Of(err))
		}
	}
	events := broker.Subscribe("facerec/front/event")
	m, _ := connect(t, Broker{URL: "mqtts://door:s3cret%2Fx@" + broker.Guarded, CAFile: cert, CertFile: cert, KeyFile: key})
	broker.Subscribe("facerec/front/status").Await(online)
	m.Send(grant("ada"))
	expectGrant(t, events, "ada")
	if len(m.options.TLSConfig.Certificates) != 1 {
		t.Error("the client certificate is not offered")
	}
}
