package camera

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"facerec/internal/hint"
	"facerec/internal/kiosk/private"
)

func urlSource(address string, options Options) (source, error) {
	u, err := private.ParseURL("camera", address)
	if err != nil {
		return source{}, err
	}
	if u.Scheme != "http" && u.Scheme != "https" {
		return source{}, hint.Errorf("let ffmpeg read it: ffmpeg -rtsp_transport tcp -i URL -f yuv4mpegpipe -pix_fmt yuv420p - | facerec watch",
			"%s: only http and https cameras are read directly", private.Name(u))
	}
	// No proxy from the environment: it would see the frames and the password.
	client := &http.Client{Transport: &http.Transport{DialContext: (&net.Dialer{Timeout: 5 * time.Second}).DialContext, MaxIdleConnsPerHost: 1}}
	return source{name: private.Name(u), connect: func(ctx context.Context) (feed, error) { return get(ctx, client, u, options) }}, nil
}

func get(ctx context.Context, client *http.Client, u *url.URL, options Options) (feed, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, withoutURL(err)
	}
	response, err := client.Do(request) //nolint:bodyclose // The feed closes it.
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, misconfigured{hint.Errorf("set SSL_CERT_FILE to the camera's certificate", "%w", withoutURL(err))}
	}
	if err != nil {
		return nil, withoutURL(err)
	}
	if err := checkResponse(response); err != nil {
		return nil, errors.Join(err, response.Body.Close())
	}
	return newStreamFeed(response.Body, options), nil
}

func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return errors.New(private.Redact(err.Error()))
}

func checkResponse(response *http.Response) error {
	status := fmt.Errorf("the camera answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	advice := "use the address of the camera's MJPEG stream"
	switch code := response.StatusCode; {
	case code == http.StatusOK && strings.HasPrefix(response.Header.Get("Content-Type"), "text/html"):
		status = errors.New("this is a web page")
	case code == http.StatusOK:
		return nil
	case code >= http.StatusInternalServerError, code == http.StatusTooManyRequests:
		return status
	case strings.HasPrefix(response.Header.Get("WWW-Authenticate"), "Digest"):
		advice = "it wants digest authentication, which curl has: use the source 'exec:curl -sSN --digest --netrc-file FILE URL'"
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		advice = "check the user and password: http://USER:PASSWORD@HOST/PATH"
	}
	return misconfigured{hint.Errorf(advice, "%w", status)}
}
