package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/sim"
	"github.com/adloop/adloop/internal/store"
)

// A tour plays the demo's history, and tells what happens as it does.
type tour struct {
	APIURL  string               `json:"api_url"`
	SiteURL string               `json:"site_url"`
	First   []sim.Sighting       `json:"first_requests"`
	Reviews []sim.Review         `json:"simulated_reviews"`
	Rounds  []sim.Round          `json:"simulated_readers"`
	Last    []sim.Sighting       `json:"last_requests"`
	Holdout engine.HoldoutResult `json:"holdout"`

	app  *app
	db   *store.Store
	demo *sim.Demo
}

// tourRounds are the days of each round of readers. The last round ends at the present.
var tourRounds = []int{1, 1, 2, 3, 7, 7, 9}

func (t *tour) run(ctx context.Context) error {
	for _, step := range []func(context.Context) error{t.demo.SetUp, t.firstRequests, t.review, t.read, t.importTouches, t.lastRequests} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if t.app.json {
		return t.app.print(t, nil)
	}
	return nil
}

func (t *tour) tell(show func(sheet)) error {
	if t.app.json {
		return nil
	}
	return t.app.print(nil, show)
}

func showSightings(s sheet, sightings []sim.Sighting) {
	for _, x := range sightings {
		if x.Ad == "" {
			s.row("   "+x.Article, "no ad", fmt.Sprintf("%s (%s)", x.Reason, x.Category))
		} else {
			s.row("   "+x.Article, x.Reason, fmt.Sprintf("%q", x.Ad))
		}
	}
}

func (t *tour) firstRequests(ctx context.Context) (err error) {
	if t.First, err = t.demo.Look(ctx, 1); err != nil {
		return err
	}
	return t.tell(func(s sheet) {
		s.line("adloop demo: the real engine plays the last four weeks of a made-up site, with simulated readers and a simulated reviewer.")
		s.row()
		s.line("1. An article that is still unread gets the default ad, unless its URL is unsafe.")
		showSightings(s, t.First)
	})
}

func (t *tour) playRound(ctx context.Context) error {
	round, err := t.demo.Live(ctx, tourRounds[len(t.Rounds)])
	t.Rounds = append(t.Rounds, round)
	return err
}

// review follows the first round of readers, who see anchors alone while the drafts wait.
func (t *tour) review(ctx context.Context) (err error) {
	if err := t.playRound(ctx); err != nil {
		return err
	}
	if t.Reviews, err = t.demo.ReviewDrafts(ctx); err != nil {
		return err
	}
	return t.tell(func(s sheet) {
		s.row()
		s.line("2. adloop fetches and screens each article, and writes contextual edits. The simulated reviewer judges them.")
		for _, review := range t.Reviews {
			s.row(map[bool]string{true: "   approved", false: "   rejected"}[review.Approved], fmt.Sprintf("%q", review.Text))
		}
	})
}

func (t *tour) read(ctx context.Context) error {
	const columns = "   %6v  %11v  %14v  %10v  %8v  %8v  %6v"
	err := t.tell(func(s sheet) {
		s.row()
		s.line("3. Simulated readers prefer ads that name the article's subject, which adloop has to find out.")
		s.line("   The first row is from before the review. Expected rates leave out the readers' luck.")
		s.line(columns, "up to", "impressions", "contextual ads", "click rate", "expected", "rotation", "lift")
	})
	for total := 0; err == nil; err = t.playRound(ctx) {
		round := t.Rounds[len(t.Rounds)-1]
		total += round.Impressions
		if err := t.tell(func(s sheet) {
			s.line(columns, t.demo.Now().Add(-time.Second).Format("2 Jan"), total, percent(round.Contextual, 0), percent(round.ClickRate, 2),
				percent(round.Expected, 2), percent(round.Rotation, 2), signedPercent(round.Expected/round.Rotation-1))
		}); err != nil || len(t.Rounds) == len(tourRounds) {
			return err
		}
	}
	return err
}

// importTouches adds what the advertisers' other channels did, for attribution.
func (t *tour) importTouches(ctx context.Context) error {
	_, err := t.db.Import(ctx, func(yield func(store.ImportRow, error) bool) {
		for _, touch := range t.demo.Touches {
			if !yield(func(im *store.Importer) bool { return im.Touch(touch, 0) }, nil) {
				return
			}
		}
	}, false, t.demo.Now())
	return err
}

func (t *tour) lastRequests(ctx context.Context) (err error) {
	if t.Last, err = t.demo.Look(ctx, 50); err != nil {
		return err
	}
	cells, err := t.db.HoldoutCells(ctx, "")
	if t.Holdout = engine.JudgeHoldout(cells); err != nil {
		return err
	}
	return t.tell(func(s sheet) {
		s.row()
		s.line("4. What each article now shows most.")
		showSightings(s, t.Last)
		s.row()
		s.line("A tenth of the readers saw anchors alone. The verdict is %s.", describeHoldout(t.Holdout))
	})
}
