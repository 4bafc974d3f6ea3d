package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/creative"
	"github.com/adloop/adloop/internal/decide"
	"github.com/adloop/adloop/internal/learn"
)

// programs are the versions of the prompt program that write. There may be no challenger.
type programs struct{ live, challenger *creative.Program }

func (e *Engine) loadModels(ctx context.Context) error {
	sound := soundModels{e.store, e.options.Log, map[ad.Loop]int{}}
	var m *decide.Models
	var p *programs
	var err error
	for _, from := range []Store{e.store, sound} { // the second parses each file twice
		var modelsErr, programsErr error
		m, modelsErr = readModels(ctx, from)
		p, programsErr = readPrograms(ctx, from)
		if err = cmp.Or(modelsErr, programsErr); err == nil {
			break
		}
	}
	if err != nil {
		return err
	}
	e.damaged.Store(&sound.damaged)
	e.programs.Store(p)
	e.useModels(m)
	return nil
}

// reviewTrust follows reviewers' verdicts, which may widen or end the trust in the quality model.
func (e *Engine) reviewTrust(ctx context.Context) error {
	m := *e.models.Load()
	if m.Overruled {
		return nil
	}
	err := readTrust(ctx, e.store, &m)
	if err == nil {
		e.useModels(&m)
	}
	return err
}

// useModels has the campaigns loaded again that the models treat otherwise than the live ones. The caller holds e.syncing.
func (e *Engine) useModels(m *decide.Models) {
	old := e.models.Load()
	if old != nil && old.Equal(m) {
		return
	}
	if e.models.Store(m); m.Overruled {
		e.options.Log.Warn("reviewers rejected too much of what the quality model passed, so all edits need review", "version", m.QualityVersion)
	}
	for id, c := range *e.campaigns.Load() { // there are none before the first models
		if brand := c.snapshot.Load().Campaign.Brand; !old.EqualButForBrands(m) || knowsBrand(old, brand) != knowsBrand(m, brand) {
			e.outdated = append(e.outdated, id)
		}
	}
	slices.Sort(e.outdated)
	e.outdated = slices.Compact(e.outdated)
	if old != nil && old.SafetyVersion != m.SafetyVersion {
		e.articles.markStale(int32(m.SafetyVersion))
		signal(e.localWork)
	}
}

func readModels(ctx context.Context, from Store) (*decide.Models, error) {
	var m decide.Models
	err := errors.Join(
		loadModel(ctx, from, ad.SafetyLoop, learn.Safety, &m.Safety, &m.SafetyVersion),
		loadModel(ctx, from, ad.QualityLoop, learn.Quality, &m.Quality, &m.QualityVersion),
		loadModel(ctx, from, ad.ClicksLoop, learn.Clicks, &m.Clicks, &m.ClicksVersion),
		loadModel(ctx, from, ad.WeightsLoop, learn.Weights, &m.Weights, &m.WeightsVersion),
	)
	if err == nil {
		err = readTrust(ctx, from, &m)
	}
	return &m, err
}

func readPrograms(ctx context.Context, from Store) (*programs, error) {
	var p programs
	challenger, err := from.Challenger(ctx, ad.PromptsLoop)
	if err == nil && challenger.Challenger {
		p.challenger, err = learn.Program(challenger)
	}
	return &p, cmp.Or(err, loadModel(ctx, from, ad.PromptsLoop, learn.Program, &p.live, new(int)))
}

func loadModel[M any](ctx context.Context, from learn.Store, loop ad.Loop, parse func(ad.Model) (*M, error), into **M, version *int) error {
	live, err := from.LiveModel(ctx, loop)
	if err == nil {
		*version = live.Version
		*into, err = parse(live)
	}
	return err
}
