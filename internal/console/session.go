package console

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// Every browser holds a secret in the session cookie. It stands for a session only once the database knows its hash.
const (
	sessionCookie = "adloop_session"
	flashCookie   = "adloop_flash"
	csrfHeader    = "X-CSRF-Token"

	sessionLife = 14 * 24 * time.Hour
	flashLife   = time.Minute
)

// identify finds out who is asking.
func (r *request) identify() (err error) {
	if r.secret = r.cookie(sessionCookie); r.secret == "" {
		if r.secret = rand.Text(); r.reads() { // another site's form comes without the cookie, and must not replace it
			r.setCookie(sessionCookie, r.secret, sessionLife)
		}
	} else if r.who, err = r.console.Store.SessionMember(r.Context(), ad.HashKey(r.secret), r.console.Now()); err != nil {
		return err
	}
	if r.who == nil && r.console.OpenAs != nil && r.local() {
		r.who = r.console.OpenAs
	}
	return nil
}

// local reports whether the browser is on the server's machine, and did not get here by another site's name.
func (r *request) local() bool {
	return r.console.ClientAddress(r.Request).IsLoopback() && isOwnMachine((&url.URL{Host: r.Host}).Hostname())
}

func isOwnMachine(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && (address.IsLoopback() || address.IsUnspecified())
}

// startSession signs the browser in under a new secret, so that one planted beforehand is worth nothing.
func (r *request) startSession(who *ad.Member) error {
	secret, now := rand.Text(), r.console.Now()
	if err := r.console.Store.StartSession(r.Context(), ad.HashKey(secret), ad.HashKey(r.secret), who, now, now.Add(sessionLife)); err != nil {
		return err
	}
	r.who, r.secret = who, secret
	r.setCookie(sessionCookie, secret, sessionLife)
	return nil
}

// csrfToken proves that a form came from a page which this browser was given.
func (r *request) csrfToken() string {
	sum := sha256.Sum256([]byte("csrf " + r.secret))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

var crossOrigin = http.NewCrossOriginProtection()

// checkIntent refuses a change that another site may have asked for.
func (r *request) checkIntent() error {
	token := r.Header.Get(csrfHeader)
	if token == "" {
		token = r.form.Get("csrf")
	}
	// A proxy may rewrite the Host that the origin is compared with.
	foreign := crossOrigin.Check(r.Request) != nil && r.Header.Get("Origin") != r.console.BaseURL(r.Request)
	if foreign || subtle.ConstantTimeCompare([]byte(token), []byte(r.csrfToken())) != 1 {
		return ad.Errorf(ad.Forbidden, "this form is out of date or came from another site, so nothing was changed; go back, reload the page and try again")
	}
	return nil
}

// overTLS reports whether the browser uses https. A false claim only costs the claimant its own cookie.
func (r *request) overTLS() bool {
	base, err := url.Parse(r.console.BaseURL(r.Request))
	return r.TLS != nil || strings.HasPrefix(r.Header.Get("X-Forwarded-Proto"), "https") ||
		err == nil && base.Scheme == "https" && strings.EqualFold(base.Host, r.Host)
}

// cookieName adds, over TLS, the prefix that keeps other subdomains from setting the cookie.
func (r *request) cookieName(name string) string {
	if r.overTLS() {
		return "__Host-" + name
	}
	return name
}

func (r *request) cookie(name string) string {
	if cookie, err := r.Cookie(r.cookieName(name)); err == nil {
		return cookie.Value
	}
	return ""
}

// setCookie deletes the cookie if life is negative.
func (r *request) setCookie(name, value string, life time.Duration) {
	http.SetCookie(r.w, &http.Cookie{
		Name: r.cookieName(name), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: r.overTLS(), SameSite: http.SameSiteLaxMode,
	})
}

// takeFlash returns the message that the last action left, once.
func (r *request) takeFlash() string {
	message, _ := url.QueryUnescape(r.cookie(flashCookie)) // a damaged one is not shown
	if message != "" {
		r.setCookie(flashCookie, "", -time.Second)
	}
	return message
}
