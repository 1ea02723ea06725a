// Package mosquitto runs a real MQTT broker on loopback for a test.
package mosquitto

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"

	"facerec/internal/testenv"
)

// Broker is stopped when its test ends.
type Broker struct {
	// Address is open to anyone. Guarded has the listener settings that were given to Start.
	Address, Guarded string

	t      testing.TB
	config string
	cmd    *exec.Cmd
}

// Start runs a broker, or skips the test where there is none.
func Start(t testing.TB, guardedSettings string) *Broker {
	t.Helper()
	b := &Broker{t: t, config: filepath.Join(t.TempDir(), "mosquitto.conf")}
	// As root it would otherwise become a user who cannot read the test's files.
	config := "user root\nper_listener_settings true\n"
	var held []net.Listener
	for address, settings := range map[*string]string{&b.Address: "allow_anonymous true", &b.Guarded: guardedSettings} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		b.check(err)
		held, *address = append(held, listener), listener.Addr().String()
		config += fmt.Sprintf("listener %d 127.0.0.1\n%s\n", listener.Addr().(*net.TCPAddr).Port, settings)
	}
	for _, listener := range held {
		b.check(listener.Close())
	}
	b.check(os.WriteFile(b.config, []byte(config), 0o600))
	b.Resume()
	t.Cleanup(b.Kill)
	return b
}

func (b *Broker) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// Resume starts a killed broker again at the same addresses.
func (b *Broker) Resume() {
	b.t.Helper()
	program := "/usr/sbin/mosquitto" // Debian's place, which is not on a user's PATH
	if _, err := os.Stat(program); err != nil {
		program = testenv.Program(b.t, "mosquitto")
	}
	b.cmd = exec.Command(program, "-c", b.config)
	b.check(b.cmd.Start())
	for _, address := range []string{b.Address, b.Guarded} {
		conn, err := net.Dial("tcp", address)
		for begun := time.Now(); err != nil && time.Since(begun) < 10*time.Second; conn, err = net.Dial("tcp", address) {
			time.Sleep(10 * time.Millisecond)
		}
		b.check(err)
		b.check(conn.Close())
	}
}

// Kill ends the broker without warning.
func (b *Broker) Kill() {
	_ = b.cmd.Process.Kill()
	_ = b.cmd.Wait()
}

// Signal signals the broker's process.
func (b *Broker) Signal(signal os.Signal) { b.check(b.cmd.Process.Signal(signal)) }

// Subscription holds the messages of a topic filter.
type Subscription struct {
	t        testing.TB
	messages chan mqtt.Message
}

// Subscribe lasts until the broker is killed.
func (b *Broker) Subscribe(filter string) Subscription {
	b.t.Helper()
	s := Subscription{b.t, make(chan mqtt.Message, 1024)}
	client := mqtt.NewClient(mqtt.NewClientOptions().AddBroker(b.Address).SetAutoReconnect(false))
	await := func(token mqtt.Token) {
		token.Wait()
		b.check(token.Error())
	}
	await(client.Connect())
	b.t.Cleanup(func() { client.Disconnect(0) })
	await(client.Subscribe(filter, 1, func(_ mqtt.Client, m mqtt.Message) { s.messages <- m }))
	return s
}

// Next waits for a message.
func (s Subscription) Next() (topic, payload string) {
	s.t.Helper()
	select {
	case m := <-s.messages:
		return m.Topic(), string(m.Payload())
	case <-time.After(30 * time.Second):
		s.t.Fatal("no message arrived")
		return "", ""
	}
}

// Await skips messages until one has the payload.
func (s Subscription) Await(payload string) {
	s.t.Helper()
	for _, got := s.Next(); got != payload; {
		_, got = s.Next()
	}
}
