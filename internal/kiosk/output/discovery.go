package output

import (
	"fmt"
	"hash/crc32"
	"maps"
	"path"
	"strings"

	"facerec/internal/kiosk"
)

type object = map[string]any

// discovery returns the configurations that make the door appear in Home Assistant, by topic.
func (b Broker) discovery() map[string]object {
	if b.Discovery == "" {
		return nil
	}
	// The checksum tells apart topics that differ only in what a slug drops.
	id := fmt.Sprintf("%s_%08x", slug(b.Topic), crc32.ChecksumIEEE([]byte(b.Topic)))
	configs := map[string]object{}
	add := func(component, name string, config object) {
		maps.Copy(config, object{
			"name":               name,
			"unique_id":          id + "_" + slug(name),
			"state_topic":        b.eventTopic(),
			"availability_topic": b.statusTopic(),
			"device":             object{"identifiers": []string{id}, "name": "facerec " + path.Base(b.Topic), "model": "facerec", "sw_version": b.Version},
			"origin":             object{"name": "facerec", "sw_version": b.Version},
		})
		configs[fmt.Sprintf("%s/%s/%s/%s/config", b.Discovery, component, id, slug(name))] = config
	}
	add("event", "Visit", object{"event_types": []kiosk.Kind{kiosk.Granted, kiosk.Denied, kiosk.Spoof}, "icon": "mdi:door"})
	add("sensor", "Last visitor", object{"value_template": "{{ value_json.label }}", "icon": "mdi:face-recognition"})
	return configs
}

// slug keeps to the characters that Home Assistant allows in a discovery topic.
func slug(text string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, strings.ToLower(text))
}
