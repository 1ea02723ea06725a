package output

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"

	"facerec/internal/hint"
	"facerec/internal/kiosk"
)

const (
	online, offline = "online", "offline"

	replyTimeout  = 1500 * time.Millisecond
	retryInterval = 500 * time.Millisecond
	slowestRetry  = 2 * time.Second
)

// MQTT publishes events, availability and Home Assistant discovery, and reconnects by itself.
type MQTT struct {
	broker  Broker
	options *mqtt.ClientOptions
	name    string
	changed func(trouble error)

	queue      chan kiosk.Event
	blind      atomic.Bool   // the camera is out
	sightMoved chan struct{} // blind has changed
	done       chan struct{}
}

// NewMQTT checks the settings and connects in the background. Changed is called with the cause when
// the broker is lost, and with nil when it is back.
func NewMQTT(broker Broker, changed func(trouble error)) (*MQTT, error) {
	broker.Topic = cmp.Or(strings.TrimRight(broker.Topic, "/"), defaultTopic())
	broker.Discovery = strings.TrimRight(broker.Discovery, "/")
	if err := cmp.Or(checkTopic(broker.Topic), checkTopic(broker.Discovery)); err != nil {
		return nil, err
	}
	options, name, err := broker.clientOptions()
	if err != nil {
		return nil, err
	}
	m := &MQTT{
		broker: broker, options: options, name: name, changed: changed,
		queue: make(chan kiosk.Event, backlog), sightMoved: make(chan struct{}, 1), done: make(chan struct{}),
	}
	go m.run()
	return m, nil
}

// Send queues an event. It is dropped if the broker is away.
func (m *MQTT) Send(event kiosk.Event) {
	select {
	case m.queue <- event:
	default:
	}
}

// SetAvailable tells subscribers whether the door can see. Any goroutine may call it.
func (m *MQTT) SetAvailable(available bool) {
	m.blind.Store(!available)
	select {
	case m.sightMoved <- struct{}{}:
	default:
	}
}

// Close publishes what is queued, and then that the door is offline.
func (m *MQTT) Close() {
	close(m.queue)
	select {
	case <-m.done:
	case <-time.After(kiosk.Freshness):
	}
}

func (m *MQTT) run() {
	defer close(m.done)
	var trouble string
	for pause := retryInterval; ; pause = min(2*pause, slowestRetry) {
		err := m.session(func() {
			if pause = retryInterval; trouble == "" {
				return
			}
			// Events wait for the first connection only. Those of an outage are never delivered.
			for len(m.queue) > 0 {
				<-m.queue
			}
			trouble = ""
			m.changed(nil)
		})
		if err == nil {
			return
		}
		if err.Error() != trouble {
			trouble = err.Error()
			m.changed(hint.Errorf(adviceFor(err), "broker %s: %w", m.name, err))
		}
		if !m.discardFor(pause) {
			return
		}
	}
}

func adviceFor(err error) string {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return "give the broker's authority with --mqtt-ca, and use the host name that is in its certificate"
	}
	if errors.Is(err, packets.ErrorRefusedNotAuthorised) || errors.Is(err, packets.ErrorRefusedBadUsernameOrPassword) {
		return "check the user and password: mqtt://USER:PASSWORD@HOST"
	}
	return "the door keeps working, and the broker misses its events until it is back"
}

// discardFor drops events for a while, and reports whether more may come.
func (m *MQTT) discardFor(pause time.Duration) bool {
	for over := time.After(pause); ; {
		select {
		case _, open := <-m.queue:
			if !open {
				return false
			}
		case <-over:
			return true
		}
	}
}

// session runs one connection, on a client of its own so that nothing is carried over. Nil means closed.
func (m *MQTT) session(connected func()) error {
	lost := make(chan error, 1)
	client := mqtt.NewClient(m.options.SetConnectionLostHandler(func(_ mqtt.Client, err error) { lost <- err }))
	token := client.Connect()
	if token.Wait(); token.Error() != nil {
		return token.Error()
	}
	const quiesceMillis = 100
	defer client.Disconnect(quiesceMillis)
	connected()
	for topic, config := range m.broker.discovery() {
		if err := publishJSON(client, topic, true, config); err != nil {
			return err
		}
	}
	err := m.publishStatus(client)
	for err == nil {
		select {
		case event, open := <-m.queue:
			if !open {
				m.blind.Store(true)
				return m.publishStatus(client)
			}
			err = m.publishEvent(client, event)
		case <-m.sightMoved:
			err = m.publishStatus(client)
		case cause := <-lost:
			err = fmt.Errorf("connection lost: %w", cause)
		}
	}
	return err
}

func (m *MQTT) publishStatus(client mqtt.Client) error {
	status := online
	if m.blind.Load() {
		status = offline
	}
	return await(client.Publish(m.broker.statusTopic(), 1, true, status))
}

func (m *MQTT) publishEvent(client mqtt.Client, event kiosk.Event) error {
	// A frozen broker would find a grant in its socket on waking, so it must first answer something.
	// Leaving a topic that was never joined is the one request that changes nothing and must be answered.
	if err := await(client.Unsubscribe(m.broker.eventTopic())); err != nil || event.Late() {
		return err
	}
	return publishJSON(client, m.broker.eventTopic(), false, struct {
		kiosk.Event
		Type kiosk.Kind `json:"event_type"` // what Home Assistant's event entity reads
	}{event, event.Kind})
}

// publishJSON uses QoS 0, which brokers neither resend nor keep for a subscriber that is away.
func publishJSON(client mqtt.Client, topic string, retain bool, value any) error {
	payload, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return await(client.Publish(topic, 0, retain, payload))
}

func await(token mqtt.Token) error {
	if !token.WaitTimeout(replyTimeout) {
		return errors.New("it does not answer")
	}
	return token.Error()
}
