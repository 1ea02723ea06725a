// Package hub downloads the pinned networks of the default face model from Hugging Face.
package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"facerec/internal/hint"
	"facerec/train/fit"
)

// DefaultEndpoint is the hub's address.
const DefaultEndpoint = "https://huggingface.co"

// File is one revision of a file on the hub.
type File struct {
	Repository, Revision, Name string
	Size                       int
	SHA256                     string
	// Licence and Note are for the user to read.
	Licence, Note string
}

// The networks of the default face model.
var (
	Detector = File{"opencv/face_detection_yunet", "3cc26e7f1014a5ee5d74a42acee58bafc9d0a310", "face_detection_yunet_2023mar.onnx",
		232_589, "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4", "MIT", "YuNet, by Wu, Peng and Yu"}
	Embedder = File{"opencv/face_recognition_sface", "3d7082438a6e4551e840c9b2bb60b71e8da4b524", "face_recognition_sface_2021dec.onnx",
		38_696_353, "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79", "Apache-2.0", "SFace; its training data is undocumented"}
	Liveness = File{"garciafido/minifasnet-v2-anti-spoofing-onnx", "d29c87568ca9b5662da803b10f217c4db20b142b", "minifasnet_v2.onnx",
		1_744_116, "d7b3cd9ba8a7ceb13baa8c4720902e27ca3112eff52f926c08804af6b6eecc7b", "Apache-2.0", "MiniFASNetV2; one person's export of Minivision's weights"}
)

// Path is the file's address below an endpoint.
func (f File) Path() string { return "/" + f.Repository + "/resolve/" + f.Revision + "/" + f.Name }

// Client downloads files. Its zero value uses the real hub.
type Client struct {
	// Endpoint is the address of the hub, or of a mirror.
	Endpoint string
	// Pause comes before the first retry, and doubles for each further one. The default is half a second.
	Pause time.Duration
	// Patience is how long a connection may stay silent. The default is 20 seconds.
	Patience time.Duration
}

const (
	fruitlessTries = 4
	mostTries      = 200
)

// final marks a fault that another try would not mend.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

// Download returns a file whose size and hash are right. It resumes a dropped transfer, and reports
// progress to the context's fit.Observer. Nothing is written to disk.
func (c Client) Download(ctx context.Context, file File) ([]byte, error) {
	address, err := url.Parse(strings.TrimRight(cmp.Or(strings.TrimSpace(c.Endpoint), DefaultEndpoint), "/") + file.Path())
	if err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return nil, hint.Errorf("set HF_ENDPOINT to an address such as "+DefaultEndpoint+", or unset it", "the hub's address is not an http or https URL")
	}
	t := &transfer{address: address, size: file.Size, patience: cmp.Or(c.Patience, 20*time.Second), task: fit.Start(ctx, file.Name, file.Size)}
	defer t.task.Done()
	for try, fruitless := 1, 0; ; try++ {
		before := t.furthest
		if err = t.resume(ctx); err == nil {
			break
		}
		if fruitless++; t.furthest > before {
			fruitless = 1
		}
		if _, hopeless := errors.AsType[final](err); hopeless || fruitless == fruitlessTries || try == mostTries {
			return nil, fmt.Errorf("downloading %s from %s: %w", file.Name, address.Host, err)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(max(t.retryAfter, cmp.Or(c.Pause, time.Second/2)<<(fruitless-1))):
		}
	}
	if sum := sha256.Sum256(t.data); hex.EncodeToString(sum[:]) != file.SHA256 {
		return nil, fmt.Errorf("%s from %s has the wrong hash: its SHA-256 is %x, not %s", file.Name, address.Host, sum, file.SHA256)
	}
	return t.data, nil
}

type transfer struct {
	address              *url.URL
	size, furthest       int
	patience, retryAfter time.Duration
	task                 fit.Task
	data                 []byte
}

// resume asks for the bytes that are still missing.
func (t *transfer) resume(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(t.patience, func() { cancel(fmt.Errorf("no answer for %v", t.patience)) })
	defer watchdog.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.address.String(), nil)
	if err != nil {
		return final{err}
	}
	request.Header.Set("User-Agent", "facerec")
	request.Header.Set("Accept-Encoding", "identity")
	if len(t.data) > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", len(t.data)))
	}
	response, err := http.DefaultClient.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err // without the address, which a redirect fills with a signature
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := t.accept(response); err != nil {
		return err
	}
	for block := make([]byte, 64<<10); ; {
		n, err := response.Body.Read(block)
		watchdog.Reset(t.patience)
		t.data = append(t.data, block[:n]...)
		t.task.Add(max(0, len(t.data)-t.furthest))
		switch t.furthest = max(t.furthest, len(t.data)); {
		case len(t.data) > t.size:
			return final{fmt.Errorf("it has the wrong size and hash: there are more than %d bytes", t.size)}
		case err == nil:
		case len(t.data) == t.size, errors.Is(err, io.EOF) && response.ContentLength >= 0:
			return nil
		default:
			return fmt.Errorf("the connection dropped after %d of %d bytes: %w", len(t.data), t.size, err)
		}
	}
}

func (t *transfer) accept(response *http.Response) error {
	t.retryAfter = 0
	switch status := response.StatusCode; status {
	case http.StatusOK: // the whole file, whatever was asked for
		t.data = make([]byte, 0, t.size)
	case http.StatusPartialContent:
		if !strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", len(t.data))) {
			t.data = nil
			return errors.New("the server sent the wrong part of the file")
		}
	default:
		err := fmt.Errorf("the server answered %d %s", status, http.StatusText(status))
		if status < 500 && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout {
			return final{err}
		}
		if wait, invalid := time.ParseDuration(response.Header.Get("Retry-After") + "s"); invalid == nil {
			t.retryAfter = min(wait, t.patience)
		}
		return err
	}
	return nil
}
