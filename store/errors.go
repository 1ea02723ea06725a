package store

import (
	"errors"
	"fmt"

	"facerec/internal/hint"
)

// Errors that callers tell apart with errors.Is.
var (
	ErrDamaged    = errors.New("damaged")
	ErrKey        = errors.New("no usable key")
	ErrOtherModel = errors.New("another model")
	ErrBusy       = errors.New("busy")
	ErrNotFound   = errors.New("nobody of that name")
	ErrNameTaken  = errors.New("name taken")
	ErrInvalid    = errors.New("invalid person")
)

// kindError matches one of the errors above without repeating its words.
type kindError struct {
	error
	kind error
}

func (e kindError) Is(target error) bool { return target == e.kind }
func (e kindError) Unwrap() error        { return e.error }

func failure(kind error, advice, format string, args ...any) error {
	return kindError{hint.Errorf(advice, format, args...), kind}
}

func damaged(path, format string, args ...any) error {
	return failure(ErrDamaged, "move the file aside, then restore a backup with `facerec gallery import`, or enroll again",
		"%s is damaged: %s", path, fmt.Sprintf(format, args...))
}

func notFound(name string) error {
	return failure(ErrNotFound, "`facerec gallery list` shows who is enrolled", "nobody is enrolled as %q", name)
}
