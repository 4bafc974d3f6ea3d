package slack

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"

	sdk "github.com/slack-go/slack"
)

// maxBody is many times the largest interaction, which holds its whole message or dialog.
const maxBody = 1 << 20

// ServeHTTP takes an interaction that Slack has signed within the last five minutes.
func (b *Bot) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := b.verifiedBody(w, r)
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		http.Error(w, "the body is larger than 1 MiB", http.StatusRequestEntityTooLarge)
		return
	} else if err != nil {
		// Anyone can cause this, so it is no Problem, and it is logged once between good requests.
		if !b.refusing.Swap(true) {
			b.config.Log.Warn("refused a request to the Slack route; if Slack sent it, check the signing secret and the clock", "error", b.redact(err))
		}
		http.Error(w, "the request has no valid, recent signature of Slack's", http.StatusUnauthorized)
		return
	}
	b.refusing.Store(false)

	var in sdk.InteractionCallback
	form, err := url.ParseQuery(string(body))
	if err == nil && form.Has("ssl_check") { // Slack is testing the certificate
		return
	}
	if err != nil || json.Unmarshal([]byte(form.Get("payload")), &in) != nil {
		http.Error(w, "the form has no interaction in its field payload", http.StatusBadRequest)
		return
	}
	if reply := b.interact(&in); reply != nil {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(reply) // without it, Slack shows an error of its own
	}
}

func (b *Bot) verifiedBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	verifier, err := sdk.NewSecretsVerifier(r.Header, b.config.SigningSecret)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.TeeReader(http.MaxBytesReader(w, r.Body, maxBody), &verifier))
	if err != nil {
		return nil, err
	}
	return body, verifier.Ensure()
}
