package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"
)

// pagePolicy lets the page run its own files, and nothing that a name or a note could smuggle in.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// guard keeps other web pages out. They lack the key as well, which no browser sends by itself.
func (s *Server) guard(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.counters.requests.Add(1)
		header := w.Header()
		header.Set("Content-Security-Policy", pagePolicy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")
		switch {
		case r.TLS == nil && !s.answersTo(r.Host):
			s.fail(w, r, refusal(http.StatusForbidden, "if that name is yours, pass it to `facerec serve --allow-host`", "this server does not answer to %.100q", r.Host))
		case origins.Check(r) != nil:
			s.fail(w, r, refusal(http.StatusForbidden, "call the API from a program, or from the server's own page", "requests from other web pages are refused"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// privateZones cannot be registered in the public DNS.
var privateZones = []string{".localhost", ".local", ".lan", ".home", ".internal", ".home.arpa"}

// answersTo refuses names that a stranger could point at this machine (DNS rebinding). Under TLS the
// certificate does that.
func (s *Server) answersTo(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	host = strings.ToLower(strings.TrimSuffix(strings.Trim(host, "[]"), "."))
	_, notAnAddress := netip.ParseAddr(host)
	return notAnAddress == nil || !strings.Contains(host, ".") ||
		slices.ContainsFunc(privateZones, func(zone string) bool { return strings.HasSuffix(host, zone) }) ||
		slices.ContainsFunc(s.Hosts, func(allowed string) bool { return strings.EqualFold(host, allowed) })
}

const (
	// A key of fewer characters might be guessed, so the network gets only so many tries at it.
	strongKey     = 20
	freeGuesses   = 20
	guessInterval = 3 * time.Second
)

// gate checks keys.
type gate struct {
	digest    [sha256.Size]byte
	guessable bool

	mu sync.Mutex
	// forgiven is when the wrong guesses so far will have been forgotten.
	forgiven time.Time
}

func newGate(key string) gate {
	return gate{digest: sha256.Sum256([]byte(key)), guessable: len(key) < strongKey}
}

// headerKey returns the key in a request's headers, or "".
func headerKey(r *http.Request) string {
	if scheme, key, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return key
	}
	return r.Header.Get("X-API-Key")
}

func (g *gate) admit(r *http.Request, key string) error {
	if key = strings.TrimSpace(key); key == "" {
		return refusal(http.StatusUnauthorized, "send it as `Authorization: Bearer KEY`, or to the DeepStack API as api_key", "the key is missing")
	}
	digest := sha256.Sum256([]byte(key))
	right := subtle.ConstantTimeCompare(digest[:], g.digest[:]) == 1
	if peer, _ := netip.ParseAddrPort(r.RemoteAddr); g.guessable && !peer.Addr().IsLoopback() && !g.allowGuess(right) {
		return refusal(http.StatusTooManyRequests, "wait a minute; a key of 20 characters or more needs no such limit", "too many wrong keys have been tried")
	}
	if !right {
		return refusal(http.StatusUnauthorized, "`facerec serve` says where its key is when it starts", "the key is wrong")
	}
	return nil
}

// allowGuess refuses the right key too while guesses are used up, or the limit would hide nothing.
func (g *gate) allowGuess(right bool) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	owed := max(time.Until(g.forgiven), 0)
	if owed > (freeGuesses-1)*guessInterval {
		return false
	}
	if !right {
		g.forgiven = time.Now().Add(owed + guessInterval)
	}
	return true
}

func (s *Server) keyed(next http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := s.gate.admit(r, headerKey(r)); err != nil {
			s.fail(w, r, err)
			return
		}
		next(w, r)
	})
}
