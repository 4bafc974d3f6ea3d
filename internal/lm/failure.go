package lm

import (
	"errors"
	"fmt"
	"time"
)

// A Cause is why a call failed, in words that anyone may see.
type Cause string

// The causes.
const (
	Down       Cause = "the endpoint is down"
	Slow       Cause = "the endpoint is too slow"
	Busy       Cause = "the endpoint's rate limit is reached"
	NoQuota    Cause = "the endpoint's account is out of quota"
	BadKey     Cause = "the endpoint refuses the key"
	BadSetup   Cause = "the endpoint refuses the request"
	TooLong    Cause = "the prompt is too long for the model"
	Declined   Cause = "the model declined to answer"
	Nonsense   Cause = "the model's reply is invalid"
	OverBudget Cause = "the day's token budget is spent"
)

// OfOneReply reports whether another prompt may well succeed at once.
func (c Cause) OfOneReply() bool { return c == TooLong || c == Declined || c == Nonsense }

// MayBeTheInput reports whether the endpoint might answer another prompt, and never this one.
func (c Cause) MayBeTheInput() bool { return c.OfOneReply() || c == Down || c == Slow || c == BadSetup }

// A Failure is a call that gave no usable answer.
type Failure struct {
	Cause  Cause
	Detail string        // for the operator: one short line, with no key in it
	Wait   time.Duration // the least that the endpoint asked us to
}

// Fail returns a Failure with a formatted detail.
func Fail(cause Cause, format string, args ...any) *Failure {
	return &Failure{Cause: cause, Detail: fmt.Sprintf(format, args...)}
}

func (f *Failure) Error() string { return string(f.Cause) + ": " + f.Detail }

// CauseOf returns the cause of the Failure in err's chain, or "" if it has none.
func CauseOf(err error) Cause {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f.Cause
	}
	return ""
}
