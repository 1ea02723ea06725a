// Package hint attaches advice to errors: a line says what is wrong, and a hint what to do.
package hint

import (
	"errors"
	"fmt"
)

type hinted struct {
	error
	advice string
}

func (h *hinted) Unwrap() error { return h.error }

// Hint lets programs outside this module reach the advice through errors.As.
func (h *hinted) Hint() string { return h.advice }

// Errorf formats an error as fmt.Errorf does, and attaches advice to it.
func Errorf(advice, format string, args ...any) error {
	return &hinted{fmt.Errorf(format, args...), advice}
}

// Of returns the outermost advice in err's chain, or "".
func Of(err error) string {
	if h, ok := errors.AsType[*hinted](err); ok {
		return h.advice
	}
	return ""
}
