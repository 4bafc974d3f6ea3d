// Package ad defines the nouns of adloop. It knows nothing of SQL, HTTP or files.
package ad

import (
	"errors"
	"fmt"
)

// A Code classifies an Error. It decides the HTTP status and the exit status.
type Code int

// The codes of an Error.
const (
	Internal Code = iota
	Invalid
	NotFound
	Conflict
	Unauthorized
	Forbidden
	TooLarge
	TooMany
	Unavailable
)

// An Error has a message that is fit to show to a user. Any other error is an internal one.
type Error struct {
	Code    Code
	Message string
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an Error with a formatted message.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// CodeOf returns the code of the Error in err's chain, or Internal if it has none.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return Internal
}

// NoCampaign is the error for an id that names no campaign.
func NoCampaign(id string) error { return Errorf(NotFound, "there is no campaign %.80q", id) }
