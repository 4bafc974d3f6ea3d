package console

import (
	"context"
	"encoding/json"
	"errors"
	"mime"
	"net/http"
	"net/url"

	"github.com/adloop/adloop/internal/ad"
)

// A request is one visit to a route, with what every handler needs.
type request struct {
	*http.Request
	w       http.ResponseWriter
	console *Console
	who     *ad.Member // nil when signed out
	secret  string     // the browser's cookie
	form    *form      // the query of a GET, or the body of a POST
}

// Limits of a request's body. Only an admin uploads files.
const (
	maxBody      = 256 << 10
	maxAdminBody = 3 * maxSheetBytes
)

// guard serves a route to those whom it admits, and only when they meant to ask for it.
func (c *Console) guard(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, incoming *http.Request) {
		r := &request{Request: incoming, w: w, console: c, form: newForm(incoming.URL.Query())}
		if err := r.serve(route); err != nil {
			r.showError(err)
		}
	}
}

func (r *request) serve(route route) error {
	if err := r.identify(); err != nil {
		return err
	}
	switch admitted := route.access.admits(r.who); {
	case !admitted && r.who != nil:
		return ad.Errorf(ad.Forbidden, "your role, %s, does not allow this; an admin can change it", r.who.Role)
	case !admitted && r.reads():
		return r.done(linkTo("/", "next", r.URL.RequestURI()), "")
	case !admitted:
		return ad.Errorf(ad.Unauthorized, "you are signed out, so nothing was changed")
	}
	if !r.reads() {
		if err := r.readBody(route.access); err != nil {
			return err
		}
		if err := r.checkIntent(); err != nil {
			return err
		}
	}
	if r.who != nil {
		r.Request = r.WithContext(ad.WithActor(r.Context(), r.who.Name))
	}
	return route.serve(r)
}

func (r *request) reads() bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

func (r *request) readBody(who access) error {
	limit := int64(maxBody)
	if who == admins {
		limit = maxAdminBody
	}
	r.Body = http.MaxBytesReader(r.w, r.Body, limit)
	err := r.ParseForm()
	if err == nil {
		err = r.ParseMultipartForm(limit) // all in memory, so no temporary file is left
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return ad.Errorf(ad.TooLarge, "that is too much to send at once; an image may have %d MB and a file of campaigns %d MB", ad.MaxImageBytes>>20, maxSheetBytes>>20)
	} else if err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return ad.Errorf(ad.Invalid, "the form could not be read: %v", err)
	}
	r.form = newForm(r.PostForm)
	return nil
}

// done sends the browser on to a page of the console, which shows the message unless that is empty.
func (r *request) done(path, message string) error {
	if message != "" {
		r.setCookie(flashCookie, url.QueryEscape(clip(message, 300)), flashLife)
	}
	http.Redirect(r.w, r.Request, path, http.StatusSeeOther)
	return nil
}

// submit stores a form and goes on to a path, or shows the form again if it has failed.
func (r *request) submit(store, showAgain func(*request) error, path, message string) error {
	if err := store(r); err != nil {
		return err
	} else if r.form.failed() {
		return showAgain(r)
	}
	return r.done(path, message)
}

// id returns the part of the path that the route's pattern calls so.
func (r *request) id() string { return r.PathValue("id") }

// json answers a page's script.
func (r *request) json(value any) error {
	r.w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(r.w).Encode(value)
}

// download has the browser save what is written next.
func (r *request) download(name, contentType string) {
	r.w.Header().Set("Content-Type", contentType)
	r.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

var failures = map[ad.Code]struct {
	status int
	title  string
}{
	ad.Internal:     {http.StatusInternalServerError, "Something went wrong"},
	ad.Invalid:      {http.StatusBadRequest, "That did not work"},
	ad.NotFound:     {http.StatusNotFound, "Not found"},
	ad.Conflict:     {http.StatusConflict, "That cannot be done"},
	ad.Unauthorized: {http.StatusUnauthorized, "Please sign in"},
	ad.Forbidden:    {http.StatusForbidden, "Not allowed"},
	ad.TooLarge:     {http.StatusRequestEntityTooLarge, "Too large"},
	ad.TooMany:      {http.StatusTooManyRequests, "Too many attempts"},
	ad.Unavailable:  {http.StatusServiceUnavailable, "Try again shortly"},
}

// showError answers with an error. What was not written for users goes to the log alone.
func (r *request) showError(err error) {
	failure, message := failures[ad.CodeOf(err)], sentence(err.Error())
	if ad.CodeOf(err) == ad.Internal {
		if message = "The server's log has the cause."; !errors.Is(err, context.Canceled) {
			r.console.Log.Error("a console page failed", "route", r.Pattern, "error", err)
		}
	}
	r.w.Header().Del("Content-Disposition")
	if r.Header.Get(csrfHeader) != "" {
		r.w.Header().Set("Content-Type", "application/json")
		r.w.WriteHeader(failure.status)
		_ = r.json(map[string]string{"error": message}) // the browser has gone
		return
	}
	r.form = newForm(nil)
	if r.render(page{Template: "error", Title: failure.title, Status: failure.status, Data: message}) != nil {
		http.Error(r.w, message, failure.status)
	}
}
