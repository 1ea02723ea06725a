package server

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"facerec/internal/testenv"
)

// document is openapi.json, made strict: an answer may have no field that it leaves out.
var document = sync.OnceValue(func() *openapi3.T {
	doc := testenv.Must(openapi3.NewLoader().LoadFromData(testenv.Must(embedded.ReadFile("web/openapi.json"))))
	var seal func(*openapi3.SchemaRef)
	seal = func(s *openapi3.SchemaRef) {
		if s == nil {
			return
		}
		if seal(s.Value.Items); len(s.Value.Properties) > 0 {
			s.Value.AdditionalProperties.Has = new(false)
		}
		for _, property := range s.Value.Properties {
			seal(property)
		}
	}
	for _, route := range documentedIn(doc) {
		for _, response := range route.Operation.Responses.Map() {
			for _, content := range response.Value.Content {
				seal(content.Schema)
			}
		}
	}
	return doc
})

// documentedIn is keyed by the patterns of net/http.
func documentedIn(doc *openapi3.T) map[string]*routers.Route {
	routes := map[string]*routers.Route{}
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			routes[method+" "+path] = &routers.Route{Spec: doc, Path: path, PathItem: item, Method: method, Operation: operation}
		}
	}
	return routes
}

func conforms(request *http.Request, response *http.Response, body []byte) error {
	routes, mux := documentedIn(document()), http.NewServeMux()
	for pattern := range routes {
		mux.Handle(pattern, http.NotFoundHandler())
	}
	_, pattern := mux.Handler(request)
	if pattern == "" {
		return routers.ErrPathNotFound
	}
	input := &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: routes[pattern]},
		Status:                 response.StatusCode, Header: response.Header,
	}
	return openapi3filter.ValidateResponse(request.Context(), input.SetBodyBytes(body))
}

func TestOpenAPIDescribesEveryRoute(t *testing.T) {
	if err := document().Validate(t.Context()); err != nil {
		t.Error(err)
	}
	r := start(t, cropModel(), Config{})
	if served, described := slices.Sorted(maps.Keys(r.server.routes())), slices.Sorted(maps.Keys(documentedIn(document()))); !slices.Equal(served, described) {
		t.Errorf("served:\n%s\ndescribed:\n%s", strings.Join(served, "\n"), strings.Join(described, "\n"))
	}
	request, ok := r.request("POST /api/identify", nil), &http.Response{StatusCode: 200, Header: http.Header{"Content-Type": {"application/json"}}}
	for body, fits := range map[string]bool{`{"label":"a","score":1}`: true, `{"label":"a"}`: false, `{"label":"a","score":1,"more":1}`: false} {
		if err := conforms(request, ok, []byte(body)); (err == nil) != fits {
			t.Errorf("%s: %v", body, err)
		}
	}
}
