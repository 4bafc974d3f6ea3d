package engine

import (
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/adloop/adloop/internal/lm"
)

// A service is one kind of work that needs a language model. After a failure all of that work waits.
type service struct {
	name        string
	longestWait time.Duration

	mu       sync.Mutex
	cause    lm.Cause // of the last failure; "" once a call has succeeded
	failures int
	suspect  any // the job that failed last
	until    time.Time
}

// lastingWait is the first wait after a failure that a person must put right.
const lastingWait = 30 * time.Second

func (s *service) ready(now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !now.Before(s.until)
}

func (s *service) problem() lm.Cause {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cause
}

// slowAfter is when work that is still under way shows in the log and in health checks.
const slowAfter = 20 * time.Second

// watch marks the service as slow unless done is called in time.
func (s *service) watch(log *slog.Logger) (done func() bool) {
	return time.AfterFunc(slowAfter, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.cause == "" {
			s.cause = lm.Slow
			log.Warn(s.name+" is slow; ads are served as usual", "cause", lm.Slow, "waited", slowAfter)
		}
	}).Stop
}

// note takes the outcome of work that called the model. It returns the error unless that was the model's.
func (s *service) note(err error, now time.Time, log *slog.Logger) error {
	return s.noteJob(nil, err, now, log)
}

// lapse forgets a failure that may have been one job's, once that job is gone.
func (s *service) lapse() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cause, s.failures = "", 0
}

// noteJob is note for a job with waits of its own. One job that fails again and again does not lengthen the others' wait.
func (s *service) noteJob(job any, err error, now time.Time, log *slog.Logger) error {
	failure, failed := errors.AsType[*lm.Failure](err)
	if err != nil && !failed {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !failed {
		if s.cause != "" {
			log.Info(s.name + " works again")
		}
		s.cause, s.failures = "", 0
		return nil
	}
	if failure.Cause != s.cause {
		log.Error(s.name+" waits; ads are served as usual", "cause", failure.Cause, "detail", failure.Detail)
	}
	if s.cause = failure.Cause; now.Before(s.until) {
		return nil // it was under way when the wait began
	}
	if job != nil && job == s.suspect && failure.Cause.MayBeTheInput() {
		s.failures = max(s.failures-1, 0)
	}
	s.suspect = job
	wait := time.Second << min(s.failures, 20)
	if failure.Cause == lm.NoQuota || failure.Cause == lm.BadKey {
		wait = min(lastingWait/time.Second*wait, 10*s.longestWait)
	} else {
		wait = min(wait, s.longestWait)
	}
	s.failures, s.until = s.failures+1, now.Add(max(wait, min(failure.Wait, time.Hour)))
	return nil
}

// services are the engine's, by what they do.
type services struct{ writing, judging, embedding, compiling service }

func newServices() *services {
	return &services{
		writing: service{name: "writing", longestWait: time.Minute}, judging: service{name: "judging", longestWait: time.Minute},
		embedding: service{name: "embedding", longestWait: time.Minute}, compiling: service{name: "compiling", longestWait: time.Hour},
	}
}

// Works returns the keys of Status.Problems.
func Works() []string { return append(slices.Sorted(maps.Keys(newServices().problems())), modelsWork) }

// problems returns the cause of each service's last failure, or "", by its name.
func (all *services) problems() map[string]string {
	problems := map[string]string{}
	for _, s := range all.each() {
		if cause := s.problem(); s != &all.compiling || cause != lm.OverBudget { // it is meant to take days
			problems[s.name] = string(cause)
		} else {
			problems[s.name] = ""
		}
	}
	return problems
}

func (all *services) each() []*service {
	return []*service{&all.writing, &all.judging, &all.embedding, &all.compiling}
}

func (all *services) reset() {
	for _, s := range all.each() {
		s.lapse()
	}
}
