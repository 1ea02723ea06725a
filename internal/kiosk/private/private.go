// Package private keeps the passwords of cameras and brokers out of messages and child processes.
package private

import (
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"facerec/internal/hint"
)

// ParseURL is url.Parse with an error that does not repeat the text. What names the thing addressed.
func ParseURL(what, text string) (*url.URL, error) {
	u, err := url.Parse(text)
	// An unescaped / ? or # in a password ends the host early, and the password would be taken for a port.
	if err != nil || u.Hostname() == "" || atAfterHost(text) {
		return nil, hint.Errorf("write SCHEME://USER:PASSWORD@HOST:PORT, with / ? # % @ and spaces in the password or path as %2F %3F %23 %25 %40 %20",
			"the %s's address is not a valid URL", what)
	}
	return u, nil
}

func atAfterHost(address string) bool {
	_, rest, _ := strings.Cut(address, "://")
	end := strings.IndexAny(rest, "/?#")
	return end >= 0 && strings.Contains(rest[end:], "@")
}

// Name is as much of a URL as may be logged. Cameras take passwords in the path and query too.
func Name(u *url.URL) string { return u.Scheme + "://" + u.Host }

// HasPassword reports whether text, such as a command, holds a URL with a password.
func HasPassword(text string) bool {
	return regexp.MustCompile(`(?i)://([^\s/@]*:\S*@|\S*[?&](password|pass|pwd)=[^$\s])`).MatchString(text)
}

// Redact cuts each URL in another program's message down to its scheme and host.
func Redact(message string) string {
	return regexp.MustCompile(`://(?:\S*@)?([^\s/?#']*)\S*`).ReplaceAllString(message, "://$1")
}

// environ is this process's environment without the settings that may hold a secret.
func environ() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc([]string{"API_KEY", "PASSPHRASE", "MQTT", "WATCH"}, func(setting string) bool {
			return strings.HasPrefix(variable, "FACEREC_"+setting)
		})
	})
}
