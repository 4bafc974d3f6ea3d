package openai

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/lm"
)

const (
	maxComplaintSize = 64 << 10
	maxWait          = 24 * time.Hour
)

// A rejection is a failure with what only this package needs to know of it.
type rejection struct {
	*lm.Failure
	retry     bool
	namesWait bool // the endpoint gave Wait, be it zero
	status    int
	body      []byte // may hold the key
}

// plain returns err as callers get it, without the endpoint's own text.
func plain(err error) error {
	if r, ok := errors.AsType[*rejection](err); ok {
		return r.Failure
	}
	return err
}

// complains reports whether err is a refusal of the request's form, in words that match.
func complains(err error, words *regexp.Regexp) bool {
	r, ok := errors.AsType[*rejection](err)
	return ok && r.Cause == lm.BadSetup &&
		(r.status == http.StatusBadRequest || r.status == http.StatusUnprocessableEntity) && words.Match(r.body)
}

var quotaCodes = []string{
	"insufficient_quota", "credit_balance_exhausted", "organization_usage_limit_exceeded",
	"organization_spend_limit_exceeded", "project_spend_limit_exceeded", "api_key_spend_limit_exceeded",
	"billing_hard_limit_reached", "billing_not_active",
}

// overflow matches how OpenAI, vLLM, Ollama and llama-server say that an input has too many tokens.
var overflow = regexp.MustCompile(`(?i)context_length_exceeded|max_tokens_per_request|exceed_context_size_error|` +
	`maximum (context|model|input) length|context length is only|exceeds the (available )?context|` +
	`larger than the max context size|too large to process`)

// rejected explains an answer whose status is not success.
func (c *Client) rejected(status int, header http.Header, body []byte) *rejection {
	body = body[:min(len(body), maxComplaintSize)]
	said := readComplaint(body)
	cause, hint := lm.BadSetup, ""
	switch {
	case slices.Contains(quotaCodes, said.code), slices.Contains(quotaCodes, said.kind), status == http.StatusPaymentRequired:
		cause = lm.NoQuota
	case status == http.StatusTooManyRequests && strings.HasPrefix(said.message, "Request too large"): // for a whole minute's tokens
		cause = lm.TooLong
	case status == http.StatusTooManyRequests:
		cause = lm.Busy
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		if cause, hint = lm.BadKey, " (check "+c.config.KeyName+")"; c.config.Key == "" {
			hint = " (no key was sent; set " + c.config.KeyName + ")"
		}
	case status == http.StatusNotFound:
		hint = " (the URL usually ends in /v1, and the model must exist)"
	case status < http.StatusBadRequest:
		hint = " (redirects are not followed; give the final URL)"
	case status == http.StatusRequestTimeout:
		cause = lm.Slow
	case status == http.StatusRequestEntityTooLarge, overflow.MatchString(said.code + " " + said.kind + " " + said.message):
		cause = lm.TooLong
	case slices.Contains([]string{"invalid_prompt", "content_filter", "content_policy_violation"}, said.code):
		cause = lm.Declined
	case status == http.StatusNotImplemented: // llama-server without --embeddings
	case status >= http.StatusInternalServerError:
		cause = lm.Down
	}
	detail := fmt.Sprintf("HTTP %d%s", status, hint)
	if message := c.quote(cmp.Or(said.message, said.code, http.StatusText(status))); message != "" {
		detail += ": " + message
	}
	r := &rejection{Failure: &lm.Failure{Cause: cause, Detail: detail}, status: status, body: body}
	r.Wait, r.namesWait = retryAfter(header)
	r.retry = cause == lm.Busy || cause == lm.Slow || cause == lm.Down || status == http.StatusConflict
	if told, err := strconv.ParseBool(header.Get("X-Should-Retry")); err == nil {
		r.retry = told
	}
	r.retry = r.retry && cause != lm.NoQuota && cause != lm.TooLong
	return r
}

// A complaint is what an error's body says.
type complaint struct{ message, kind, code string }

// readComplaint finds the error under "error" or at the top level, as an object or a string.
func readComplaint(body []byte) complaint {
	var fields map[string]any
	if json.Unmarshal(body, &fields) != nil {
		if isMarkup(body) {
			return complaint{}
		}
		return complaint{message: string(body)}
	}
	if inner, ok := fields["error"].(map[string]any); ok {
		fields = inner
	}
	text := func(name string) string {
		s, _ := fields[name].(string)
		return s
	}
	return complaint{message: cmp.Or(text("message"), text("error"), text("detail")), kind: text("type"), code: text("code")}
}

// retryAfter returns the least wait that the headers ask for, and whether they ask.
func retryAfter(header http.Header) (time.Duration, bool) {
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil && ms >= 0 {
		return time.Duration(min(ms*float64(time.Millisecond), float64(maxWait))), true
	}
	if s, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil && s >= 0 {
		return time.Duration(min(s*float64(time.Second), float64(maxWait))), true
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil && time.Until(date) > 0 {
		return min(time.Until(date), maxWait), true
	}
	return 0, false
}
