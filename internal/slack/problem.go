package slack

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
	"sync"

	sdk "github.com/slack-go/slack"
)

// A task is a part of the bot's work that can fail on its own.
type task int

const (
	connecting task = iota
	posting
	updating
	tasks
)

var taskNames = [tasks]string{"connecting to Slack", "posting to Slack", "updating Slack messages"}

// problems holds why each task fails, if it does.
type problems struct {
	mu     sync.Mutex
	causes [tasks]string
}

// Problem returns why reviews do not get through, or "". Anyone may be shown it.
func (b *Bot) Problem() string {
	b.problems.mu.Lock()
	defer b.problems.mu.Unlock()
	for t, cause := range b.problems.causes {
		if cause != "" {
			return taskNames[t] + " fails: " + cause
		}
	}
	return ""
}

// report notes how a task went, and logs that if it differs from the time before.
func (b *Bot) report(t task, err error) {
	now := cause(err)
	b.problems.mu.Lock()
	before := b.problems.causes[t]
	b.problems.causes[t] = now
	b.problems.mu.Unlock()
	switch {
	case now == before:
	case err == nil:
		b.config.Log.Info(taskNames[t] + " works again")
	default:
		b.config.Log.Error(taskNames[t]+" failed", "cause", now, "error", b.redact(err))
	}
}

// A storeError is a failure of the store rather than of Slack.
type storeError struct{ error }

func fromStore(err error) error {
	if err == nil {
		return nil
	}
	return storeError{err}
}

var remedies = map[string]string{
	"not_in_channel":         "invite the app to the channel",
	"channel_not_found":      "check the channel's id, and invite the app",
	"invalid_auth":           "check the token",
	"missing_scope":          "the token lacks a scope",
	"is_archived":            "the channel is archived",
	"restricted_action":      "the workspace does not let the app post in this channel",
	"token_revoked":          "install the app again, and copy its new token",
	"account_inactive":       "install the app again, and copy its new token",
	"token_expired":          "adloop does not renew tokens, so the app must not have token rotation",
	"not_allowed_token_type": "the bot token starts with xoxb-, and the app-level token with xapp-",
}

// cause says in a few words what went wrong. It names no address and repeats no free text.
func cause(err error) string {
	_, ofStore := errors.AsType[storeError](err)
	_, limited := errors.AsType[*sdk.RateLimitedError](err)
	_, unreachable := errors.AsType[net.Error](err)
	status, refused := errors.AsType[sdk.StatusCodeError](err)
	switch code := errorCode(err); {
	case err == nil:
		return ""
	case ofStore:
		return "the database failed"
	case limited:
		return "rate limited"
	case unreachable:
		return "Slack cannot be reached"
	case refused:
		return fmt.Sprint("HTTP status ", status.Code)
	case remedies[code] != "":
		return code + " (" + remedies[code] + ")"
	default:
		return cmp.Or(code, "an unexpected reply")
	}
}

var codePattern = regexp.MustCompile(`^[a-z_]{1,50}$`)

// errorCode returns the error of a reply that says "ok": false, or "".
func errorCode(err error) string {
	if reply, ok := errors.AsType[sdk.SlackErrorResponse](err); ok && codePattern.MatchString(reply.Err) {
		return reply.Err
	}
	return ""
}

// redact returns an error's text for the log. A proxy's reply may quote the request.
func (b *Bot) redact(err error) string {
	text := err.Error()
	for _, secret := range []string{b.config.BotToken, b.config.AppToken, b.config.SigningSecret} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[secret]")
		}
	}
	return clip(text, 500)
}
