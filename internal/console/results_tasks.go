package console

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
)

// Slow work runs in the background on the server that was asked. Its progress and its answer
// are in the database, so any server can show them, and stop it.
const (
	taskBeat    = time.Second
	longestTask = 30 * time.Minute
	quickTask   = 100 * time.Millisecond // one that takes less is answered without a page of progress
	tasksListed = 8
)

// A task is slow work. Its kind is the path of the page that shows it, under /console/.
type task struct {
	kind, title string
	question    url.Values
	work        func(ctx context.Context, progress func(share float64)) (answer any, err error)
}

func (t task) record(now time.Time) store.Task {
	return store.Task{ID: strings.ToLower(rand.Text()), Kind: t.kind, Question: t.question.Encode(), Title: t.title, StartedAt: now}
}

func taskURL(kind, id string) string { return linkTo("/console/"+kind, "task", id) }

// start starts a task, or joins an equal one, and sends the browser to its page.
func (a *analysis) start(r *request, t task) error {
	record := t.record(a.Now())
	id, err := a.Store.StartTask(r.Context(), record)
	if err != nil {
		return err
	}
	if id == record.ID {
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			a.run(ad.WithActor(a.Stopping, r.who.Name), id, t)
		}()
		select {
		case <-ended:
		case <-time.After(quickTask):
		}
	}
	return r.done(taskURL(t.kind, id), "")
}

func (a *analysis) run(server context.Context, id string, t task) {
	ctx, stop := context.WithTimeout(server, longestTask)
	defer stop()
	var progress atomic.Uint64
	go func() {
		for beats := time.Tick(taskBeat); ; {
			select {
			case <-ctx.Done():
				return
			case <-beats:
			}
			beat := store.Task{ID: id, State: store.TaskRunning, Progress: math.Float64frombits(progress.Load()), AliveAt: a.Now()}
			if running, err := a.Store.UpdateTask(ctx, beat); err == nil && !running {
				stop()
			}
		}
	}()
	answer, err := contained(func() ([]byte, error) {
		answer, err := t.work(ctx, func(share float64) { progress.Store(math.Float64bits(share)) })
		if err != nil {
			return nil, err
		}
		return json.Marshal(answer)
	})
	record := store.Task{ID: id, State: store.TaskFailed, Progress: 1, AliveAt: a.Now()}
	switch {
	case err == nil:
		record.State, record.Outcome = store.TaskDone, string(answer)
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		record.Outcome = fmt.Sprintf("it took longer than %.0f minutes; ask about less, or use the adloop command, which has no limit", longestTask.Minutes())
	case ctx.Err() != nil:
		record.Outcome = "the server that was working on it has stopped"
	case ad.CodeOf(err) != ad.Internal:
		record.Outcome = err.Error()
	default:
		record.Outcome = "something went wrong; the server's log has the cause"
		a.Log.Error("work for the console failed", "page", t.kind, "error", err)
	}
	if _, err := a.Store.UpdateTask(context.WithoutCancel(server), record); err != nil && server.Err() == nil {
		a.Log.Error("recording the outcome of work for the console failed", "page", t.kind, "error", err)
	}
}

// contained turns a panic into an error. Outside a request's own goroutine, it would end the server.
func contained[T any](work func() (T, error)) (value T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}

// countingUpTo returns a function to call for each of about so many steps. It leaves room for what follows them.
func countingUpTo(steps int64, progress func(share float64)) func() {
	done := 0.0
	return func() {
		done++
		progress(0.95 * min(done/float64(max(steps, 1)), 1))
	}
}

// A taskView is the task that a page shows, if any, and the latest of its kind.
type taskView struct {
	Current *store.Task
	Latest  []store.Task
}

// Running reports whether the current task has yet to end.
func (v taskView) Running() bool { return v.Current != nil && v.Current.State == store.TaskRunning }

// Done reports whether the current task has an answer.
func (v taskView) Done() bool { return v.Current != nil && v.Current.State == store.TaskDone }

// tasks finds the task that the field "task" names. It fills in the form with its question, and answer once it is done.
func (a *analysis) tasks(r *request, kind string, answer any) (v taskView, err error) {
	if v.Latest, err = a.Store.Tasks(r.Context(), kind, tasksListed, a.Now()); err != nil || r.form.text("task") == "" {
		return v, err
	}
	t, err := a.Store.Task(r.Context(), r.form.text("task"), a.Now())
	if err != nil {
		return v, err
	} else if t.Kind != kind {
		return v, errNoPage
	}
	question, err := url.ParseQuery(t.Question)
	if v.Current, r.form = &t, newForm(question); v.Running() {
		r.reloadSoon()
	} else if v.Done() {
		err = errors.Join(err, json.Unmarshal([]byte(t.Outcome), answer))
	}
	return v, err
}

// chooseLatestTask has a page that was asked nothing show the latest answer of its kind, which says more than an empty form.
func (a *analysis) chooseLatestTask(r *request, kind string) error {
	if !r.reads() || len(r.form.Values) > 0 {
		return nil
	}
	latest, err := a.Store.Tasks(r.Context(), kind, tasksListed, a.Now())
	if i := slices.IndexFunc(latest, func(t store.Task) bool { return t.State == store.TaskDone }); i >= 0 {
		r.form.Set("task", latest[i].ID)
	}
	return err
}

func (a *analysis) stopTask(r *request) error {
	t, err := a.Store.Task(r.Context(), r.PathValue("id"), a.Now())
	if err != nil {
		return err
	} else if strings.HasPrefix(t.Kind, "learning/") && !r.who.May(ad.Admin) {
		return ad.Errorf(ad.Forbidden, "only an admin can stop a loop")
	}
	t.State, t.Outcome = store.TaskFailed, "it was stopped"
	if _, err := a.Store.UpdateTask(r.Context(), t); err != nil {
		return err
	}
	return r.done(taskURL(t.Kind, t.ID), "")
}

var lookBacks = options("7", "Last 7 days", "30", "Last 30 days", "90", "Last 90 days", "all", "All time")

// lookBack reads the field "period". It returns the zero time for all time.
func (f *form) lookBack(now time.Time) (since time.Time, label string) {
	if f.text("period") == "" {
		f.Set("period", "30")
	}
	chosen := f.choice("period", lookBacks)
	if hours, err := time.ParseDuration(chosen.Value + "h"); err == nil {
		since = now.Add(-24 * hours)
	}
	return since, strings.ToLower(chosen.Label)
}
