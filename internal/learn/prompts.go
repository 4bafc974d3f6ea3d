package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/creative"
	"github.com/adloop/adloop/internal/lm"
)

// Limits on the calls that one compilation makes.
const (
	DefaultCalls = 800
	FewestCalls  = 100
)

// Program loads a version of the prompt program.
func Program(m ad.Model) (*creative.Program, error) {
	if m.Version == 0 {
		return creative.BuiltinProgram(), nil
	}
	p, err := load(m, creative.LoadProgram)
	if err == nil {
		p.Version = m.Version
	}
	return p, err
}

// prompts settles the trial that is under way or, if there is none, compiles a challenger for the next.
func (l Learner) prompts(ctx context.Context, live ad.Model, a *attempt) error {
	challenger, err := l.Store.Challenger(ctx, ad.PromptsLoop)
	switch {
	case err != nil:
		return err
	case challenger.Challenger:
		return l.judgeTrial(ctx, live, challenger, a)
	}
	approvals, approvalsErr := l.Store.LatestData(ctx, ad.PromptsLoop)
	last, lastErr := l.lastRun(ctx, ad.PromptsLoop)
	switch a.To = last.To; { // a run that cannot start leaves the approvals to the next
	case approvalsErr != nil || lastErr != nil:
		return cmp.Or(approvalsErr, lastErr)
	case l.Language == nil || l.Language.Writer == nil:
		return a.skip("there is no language model to compile prompts for; name one with --llm-url and --llm-model")
	case live.Pinned:
		return a.skip("the live version is pinned, so no other could go on trial")
	}
	p, err := l.resumePlan(ctx, live, approvals)
	if err != nil {
		return err
	}
	a.To, a.fittedTo = p.Approvals, p.Approvals
	a.done = func(ctx context.Context) error { return l.Store.SetSetting(ctx, l.planName(), "") }
	s, err := l.newSearch(ctx, p, live)
	if err != nil {
		return err
	}
	err = s.compile(ctx, a)
	a.Metrics["calls"] = float64(s.calls.used())
	if errors.Is(err, errNoCalls) {
		return a.skip("the budget of %d calls ran out before any program was validated", p.Calls)
	}
	return err
}

func (l Learner) newSearch(ctx context.Context, p *plan, live ad.Model) (*search, error) {
	safetyModel, safetyErr := l.Store.Model(ctx, ad.SafetyLoop, p.Safety)
	qualityModel, qualityErr := l.Store.Model(ctx, ad.QualityLoop, p.Quality)
	if err := cmp.Or(safetyErr, qualityErr); err != nil {
		return nil, err
	}
	s := &search{plan: p, calls: &callBudget{limit: p.Calls, progress: l.Progress}, language: l.Language}
	var programErr error
	s.safety, safetyErr = Safety(safetyModel)
	s.quality, qualityErr = Quality(qualityModel)
	s.live, programErr = Program(live)
	return s, cmp.Or(safetyErr, qualityErr, programErr)
}

// compile searches on some articles, and tests the best programs that it finds on the others.
func (s *search) compile(ctx context.Context, a *attempt) error {
	found, err := s.explore(ctx)
	if err != nil {
		return err
	}
	live, err := s.evaluate(ctx, s.live, s.Validation)
	if err != nil {
		return err
	}
	a.Metrics["programs"], a.Metrics["search_articles"], a.Metrics["validation_articles"] = float64(len(found)-1), float64(len(s.Search)), float64(len(s.Validation))
	a.Metrics["live_score"], a.Metrics["live_pass_rate"] = live.score(), live.passRate()
	var best *evaluation
	chosen := finalists(found)
	for _, finalist := range chosen {
		tested, err := s.evaluate(ctx, finalist.program, s.Validation)
		if errors.Is(err, errNoCalls) && best != nil {
			break
		} else if err != nil {
			return err
		}
		if best == nil || tested.score() > best.score() {
			best = tested
		}
	}
	if best == nil {
		return a.skip("none of %d programs scored above the live one in the search", len(found)-1)
	}
	a.Metrics["score"], a.Metrics["pass_rate"] = best.score(), best.passRate()
	scores := fmt.Sprintf("a score of %.3f against %.3f on %d validation articles", best.score(), live.score(), len(s.Validation))
	if !best.beats(live, len(chosen)) {
		return a.skip("not clearly better than the live program: %s", scores)
	}
	a.trained, a.Challenger, a.Reason = best.program, true, "on trial until reviewers decide, with "+scores
	return nil
}

// chat returns the model that a compilation calls for a campaign.
func (s *search) chat(of func(lm.Account) lm.Chat, campaignID string) lm.Chat {
	return countedChat{of(lm.Account{CampaignID: campaignID, Purpose: ad.ForCompiling, Spare: true}), s.calls}
}

func (s *search) writer(a lm.Account) lm.Chat { return s.language.Cached(s.language.WriterFor(a)) }
