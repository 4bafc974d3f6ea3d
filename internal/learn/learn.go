// Package learn runs the loops that retrain adloop's models. A new version goes live
// only if it beats the live one on data that neither was fitted to.
package learn

import (
	"bytes"
	"context"
	"encoding"
	"fmt"
	"math"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/creative"
	"github.com/adloop/adloop/internal/lm"
	"github.com/adloop/adloop/internal/model"
)

// A Store holds what the loops learn from and what they have learned.
type Store interface {
	SafetyLabels(context.Context) ([]ad.SafetyLabel, error)
	Feedback(context.Context) ([]ad.Feedback, error)
	FirstLabelAt(context.Context) (time.Time, error)
	Exposures(ctx context.Context, before time.Time, limit int) ([]ad.Exposure, error)
	Log(ctx context.Context, f ad.LogFilter, visit func(*ad.LogRow) error) error
	OtherTouches(ctx context.Context, visit func(*ad.Touch)) error
	SetCredits(ctx context.Context, campaignID string, credits []ad.Count) error
	LatestData(context.Context, ad.Loop) (int64, error)
	RewardWindow(context.Context) (time.Duration, error)

	Campaigns(context.Context) ([]*ad.Campaign, error)
	Documents(context.Context, []ad.ArticleID) ([]*ad.Document, error)
	LatestDocuments(ctx context.Context, limit int) ([]*ad.Document, error)
	ReviewedEdits(context.Context) ([]ad.ReviewedEdit, error)
	TrialVerdicts(ctx context.Context, challenger int, since time.Time) (map[int]ad.Verdicts, error)
	Setting(ctx context.Context, name string) (string, error)
	SetSetting(ctx context.Context, name, value string) error

	LiveModel(context.Context, ad.Loop) (ad.Model, error)
	Challenger(context.Context, ad.Loop) (ad.Model, error)
	Model(ctx context.Context, loop ad.Loop, version int) (ad.Model, error)
	Runs(ctx context.Context, loop ad.Loop, limit int) ([]ad.Run, error)
	SaveRun(ctx context.Context, run *ad.Run, trained *ad.Model, beaten int) error

	Exclusively(ctx context.Context, lease string, work func(context.Context) error) (ran bool, err error)
}

// A Learner runs loops on a store.
type Learner struct {
	Store Store
	Seed  uint64
	Now   func() time.Time

	Language *lm.Services        // may be nil
	Calls    int                 // that one compilation may make; 0 means DefaultCalls
	Progress func(share float64) // of a run that calls a language model; may be nil
	Waits    func(ad.Loop)       // told that a loop is running already; may be nil
}

// An attempt is what a loop makes of its data.
type attempt struct {
	ad.Run
	trained   encoding.BinaryMarshaler // nil if the data did not suffice
	fittedTo  int64
	unchanged bool                        // there is nothing to record
	done      func(context.Context) error // if not nil, clears up once the run is recorded
}

func (l Learner) newAttempt(loop ad.Loop) attempt {
	return attempt{Run: ad.Run{Loop: loop, At: l.Now().UTC().Truncate(time.Millisecond), Metrics: map[string]float64{}}}
}

// skip ends an attempt that has too little to train or to test on.
func (a *attempt) skip(format string, args ...any) error {
	a.Reason = fmt.Sprintf(format, args...)
	return nil
}

// run is Run for a caller that holds the loop's lease.
func (l Learner) run(ctx context.Context, loop ad.Loop) (ad.Run, error) {
	a := l.newAttempt(loop)
	stored, err := l.Store.LiveModel(ctx, loop)
	if err != nil {
		return a.Run, err
	}
	live, _ := Sound(stored) // a damaged version is not what serves, so it is not the one to beat
	try := map[ad.Loop]func(context.Context, ad.Model, *attempt) error{
		ad.SafetyLoop: l.safety, ad.QualityLoop: l.quality, ad.ClicksLoop: l.clicks, ad.WeightsLoop: l.weights, ad.PromptsLoop: l.prompts,
	}[loop]
	if err := try(ctx, live, &a); ad.CodeOf(err) == ad.Invalid {
		a.trained, a.Promoted, a.Reason = nil, false, err.Error()
	} else if err != nil {
		return a.Run, fmt.Errorf("%s loop: %w", loop, err)
	} else if a.unchanged {
		return a.Run, nil
	}
	for name, value := range a.Metrics {
		if math.IsNaN(value) || math.IsInf(value, 0) {
			delete(a.Metrics, name)
		}
	}
	var trained *ad.Model
	if a.trained != nil {
		trained = &ad.Model{FittedTo: a.fittedTo}
		if trained.Artifact, err = a.trained.MarshalBinary(); err != nil {
			return a.Run, err
		}
	}
	if err = l.Store.SaveRun(ctx, &a.Run, trained, stored.Version); err == nil && a.done != nil {
		err = a.done(ctx)
	}
	return a.Run, err
}

// Identify checks a model file in full. It returns the loop that it belongs to, and the file as it is to be stored.
func Identify(file []byte) (loop ad.Loop, stored []byte, err error) {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), file) // neither decoder fails
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		loop, err = model.Identify(file)
		return loop, file, err
	}
	var loaded encoding.BinaryMarshaler
	if model.IsWeights(text) {
		loop = ad.WeightsLoop
		loaded, err = model.LoadWeights(text)
	} else {
		loop = ad.PromptsLoop
		loaded, err = creative.LoadProgram(text)
	}
	if err == nil {
		stored, err = loaded.MarshalBinary()
	}
	return loop, stored, err
}

// Import stores a model file as its loop's next version, which does not go live, and returns the record of that.
func (l Learner) Import(ctx context.Context, loop ad.Loop, artifact []byte) (ad.Run, error) {
	run := l.newAttempt(loop).Run
	run.Reason = "imported from a file"
	// It may have been fitted to anything here, so only later data can judge it.
	latest, err := l.Store.LatestData(ctx, loop)
	if err != nil {
		return run, err
	} else if loop == ad.WeightsLoop { // four numbers cannot learn a log by heart
		latest = 0
	}
	err = l.Store.SaveRun(ctx, &run, &ad.Model{FittedTo: latest, Artifact: artifact}, 0)
	return run, err
}

// Safety loads a version of the safety model.
func Safety(m ad.Model) (*model.Safety, error) {
	if m.Version == 0 {
		return model.BuiltinSafety(), nil
	}
	return load(m, model.LoadSafety)
}

// Quality loads a version of the quality model. Version 0 is nil, which knows nothing.
func Quality(m ad.Model) (*model.Quality, error) { return load(m, model.LoadQuality) }

// Clicks loads a version of the click model. Version 0 is nil, which knows nothing.
func Clicks(m ad.Model) (*model.Clicks, error) { return load(m, model.LoadClicks) }

func load[M any](m ad.Model, read func([]byte) (*M, error)) (*M, error) {
	if m.Version == 0 {
		return nil, nil
	}
	loaded, err := read(m.Artifact)
	if err != nil {
		// Not wrapped: a damaged version in the store is no fault of the caller's input.
		return nil, fmt.Errorf("%s: %s; adloop models rollback %s returns to the version before", m.Loop.FileName(m.Version), err.Error(), m.Loop)
	}
	return loaded, nil
}
