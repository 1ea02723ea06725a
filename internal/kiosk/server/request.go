package server

import (
	"cmp"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
)

// request is an HTTP request whose body has been read, within the limits.
type request struct {
	*http.Request
	// fields are those of the query and of a form.
	fields url.Values
	// files are those of a form. A body that is no form is one file.
	files []file
}

type file struct {
	name string
	data []byte
}

// read takes in a request, and holds its share of the allowance while use runs. curl calls any body
// URL-encoded unless told otherwise, so that is believed only where forms says so.
func (a *allowance) read(r *http.Request, forms bool, use func(*request) (any, error)) (any, error) {
	fields, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, refusal(http.StatusBadRequest, "percent-encode its values", "cannot read the query: %w", err)
	}
	q := &request{Request: r, fields: fields}
	if r.ContentLength == 0 {
		return use(q)
	}
	if r.ContentLength > maxBody {
		return nil, tooLarge()
	}
	if a.bytes.used.Load()+r.ContentLength > a.bytes.size || !a.uploads.take(1) {
		return nil, overloaded()
	}
	body := &meteredBody{Reader: r.Body, quota: &a.bytes}
	defer func() { a.uploads.give(1); a.bytes.give(body.taken) }()
	switch err := q.parse(body, forms); {
	case body.refused != nil:
		return nil, body.refused
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, refusal(http.StatusRequestTimeout, "send fewer or smaller pictures", "the request took over %v to arrive", bodyTime)
	case err != nil:
		return nil, refusal(http.StatusBadRequest, "send a picture as the body, or a multipart form", "cannot read the request: %.200v", err)
	}
	return use(q)
}

func (q *request) parse(body io.Reader, forms bool) error {
	kind, parameters, _ := mime.ParseMediaType(q.Header.Get("Content-Type"))
	if kind == "multipart/form-data" {
		return q.parseParts(multipart.NewReader(body, parameters["boundary"]))
	}
	if !forms || kind != "application/x-www-form-urlencoded" {
		data, err := io.ReadAll(body)
		q.files = []file{{"body", data}}
		return err
	}
	text, err := readField(body)
	if err != nil {
		return err
	}
	form, err := url.ParseQuery(text)
	for name, values := range form {
		q.fields[name] = append(q.fields[name], values...)
	}
	return err
}

// parseParts keeps everything in memory: net/http's own parser would leave photos in temporary files.
func (q *request) parseParts(parts *multipart.Reader) error {
	for range maxParts + 1 {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF means that the form was cut short
			return nil
		} else if err != nil {
			return err
		}
		if name := part.FormName(); part.FileName() == "" && !strings.HasPrefix(name, "image") {
			value, err := readField(part)
			if q.fields.Add(name, value); err != nil {
				return err
			}
			continue
		}
		data, err := io.ReadAll(part)
		if q.files = append(q.files, file{cmp.Or(part.FileName(), part.FormName()), data}); err != nil {
			return err
		}
	}
	return errors.New("the form has more than " + strconv.Itoa(maxParts) + " parts")
}

func readField(r io.Reader) (string, error) {
	value, err := io.ReadAll(io.LimitReader(r, maxField+1))
	if len(value) > maxField {
		err = errors.New("a text field is too long")
	}
	return string(value), err
}

// picture returns the only file. Several would leave open which of them the answer is for.
func (q *request) picture() (file, error) {
	if len(q.files) != 1 {
		return file{}, refusal(http.StatusBadRequest, "send it as the body, or as the file `image` of a multipart form", "one picture is needed, but there are %d", len(q.files))
	}
	return q.files[0], nil
}

// flag is true for ?name and ?name=true.
func (q *request) flag(name string) (bool, error) {
	if !q.fields.Has(name) {
		return false, nil
	}
	value, err := strconv.ParseBool(cmp.Or(q.fields.Get(name), "true"))
	if err != nil {
		return false, refusal(http.StatusBadRequest, "give true or false", "%s cannot be %.40q", name, q.fields.Get(name))
	}
	return value, nil
}

func (q *request) count(name string, otherwise, most int) (int, error) {
	if !q.fields.Has(name) {
		return otherwise, nil
	}
	value, err := strconv.Atoi(q.fields.Get(name))
	if err != nil || value < 0 || value > most {
		return 0, refusal(http.StatusBadRequest, "give a whole number from 0 to "+strconv.Itoa(most), "%s cannot be %.40q", name, q.fields.Get(name))
	}
	return value, nil
}
