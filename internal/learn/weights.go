package learn

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
	"github.com/adloop/adloop/internal/model"
	"github.com/adloop/adloop/ope"
)

// Weights loads a version of the score's weights. Version 0 is nil, which has the defaults.
func Weights(m ad.Model) (*model.Weights, error) { return load(m, model.LoadWeights) }

const (
	firstSplit    = 100  // clicks
	mostSearched  = 6000 // of the clicks before the split
	promotionRisk = 0.05
)

// splitAt returns how many of so many clicks are searched on, and the risk that the test on the others may take.
//
// The split stays put until the clicks have tripled. Until then every run finds the same challenger, and is
// only another look at one test that allows any number of looks. The risks of all splits add up to promotionRisk.
func splitAt(clicks int) (searched int, risk float64) {
	k := 0.0
	for searched = firstSplit; 3*searched <= clicks*2/3; searched *= 3 {
		k++
	}
	return searched, promotionRisk * 5 / ((k + 5) * (k + 6))
}

// A tunedCampaign is one whose weights may change.
type tunedCampaign struct {
	*ad.Campaign
	policy   decide.Policy // as it serves now
	version  string        // of that policy
	governed bool          // by the live weights, and not by its own
}

// A click is a decision that a tunedCampaign's present policy made, and that was clicked.
// When clicks are rare the other decisions say next to nothing, so the loop reads none of them.
type click struct {
	campaign   *tunedCampaign
	slate      *ad.Slate
	entry      int
	propensity float64
}

// weights searches on the earlier clicks and bets on the later ones.
func (l Learner) weights(ctx context.Context, liveModel ad.Model, a *attempt) error {
	live, liveErr := Weights(liveModel)
	window, windowErr := l.Store.RewardWindow(ctx)
	runs, runsErr := l.Store.Runs(ctx, ad.WeightsLoop, 1000)
	if err := cmp.Or(liveErr, windowErr, runsErr); err != nil {
		return err
	}
	var since time.Time // the clicks that won a promotion must not undo its rollback
	if i := slices.IndexFunc(runs, func(r ad.Run) bool { return r.Promoted }); i >= 0 {
		since = runs[i].At
	}
	campaigns, err := l.tunedCampaigns(ctx, live)
	if err != nil {
		return err
	}
	scan := func(slates bool, visit func(*tunedCampaign, *ad.LogRow) error) error {
		return l.Store.Log(ctx, ad.LogFilter{Since: since, Until: a.At.Add(-window), Clicked: true, Slates: slates, Bare: true, Unarchived: true}, func(row *ad.LogRow) error {
			if c := campaigns[row.CampaignID]; c != nil && row.Reason == ad.Ranked && strings.HasPrefix(row.Policy, c.version) {
				return visit(c, row)
			}
			return nil
		})
	}
	clicks := 0
	if err := scan(false, func(_ *tunedCampaign, row *ad.LogRow) error {
		clicks, a.From, a.To = clicks+1, cmp.Or(a.From, row.ID.Time().UnixMilli()), row.ID.Time().UnixMilli()
		return nil
	}); err != nil {
		return err
	}
	if a.Metrics["clicks"] = float64(clicks); clicks < firstSplit*3/2 {
		return a.skip("%d clicks that this server earned with the present weights are older than the reward window of %s, and a search needs %d", clicks, window, firstSplit*3/2)
	}

	searched, risk := splitAt(clicks)
	var earlier []click
	var found *finding
	test, seen := weightsTest{bet: ope.Bet{Alpha: risk}}, 0
	err = scan(true, func(campaign *tunedCampaign, row *ad.LogRow) (err error) {
		c := click{campaign, row.Slate, row.Slate.Find(row.Candidate), row.Propensity}
		switch seen++; {
		case seen > searched && found != nil:
			return test.add(found, c)
		case seen > searched-mostSearched && seen <= searched:
			earlier = append(earlier, c)
		}
		if seen == searched {
			found, err = searchWeights(ctx, earlier)
			a.fittedTo = row.ID.Time().UnixMilli()
		}
		return err
	})
	if a.Metrics["search_clicks"] = float64(searched); err != nil {
		return err
	} else if found == nil {
		return a.skip("on the first %d clicks, no other weights promise more clicks without lowering the mean quality", searched)
	}
	a.trained = found.model(live, campaigns)
	test.judge(a, found)
	return nil
}

func (l Learner) tunedCampaigns(ctx context.Context, live *model.Weights) (map[string]*tunedCampaign, error) {
	all, err := l.Store.Campaigns(ctx)
	tuned := map[string]*tunedCampaign{}
	for _, c := range all {
		policy, err := decide.PolicyOf(c, &decide.Models{Weights: live})
		if err != nil {
			return nil, err
		} else if (c.Weights == nil || !c.Weights.Fixed) && !c.LearnsFromCredit() {
			tuned[c.ID] = &tunedCampaign{c, policy, policy.String(), live.Governs(c)}
		}
	}
	return tuned, err
}

// model returns the finding as the version that follows the live one.
func (f *finding) model(live *model.Weights, campaigns map[string]*tunedCampaign) *model.Weights {
	w := &model.Weights{Weights: f.weights, Replaces: map[string]ad.WeightSettings{}}
	for id, c := range campaigns {
		if _, before := live.Replaced()[id]; c.Weights != nil && (before && c.governed || f.replaces[c]) {
			w.Replaces[id] = *c.Weights
		}
	}
	return w
}

// A weightsTest is the evidence of the later clicks.
type weightsTest struct {
	bet                         ope.Bet
	clicks, weight, qualityGain float64
}

func (t *weightsTest) add(f *finding, c click) error {
	if !c.campaign.governed && !f.replaces[c.campaign] {
		return nil
	}
	target := c.under(f.weights)
	row := ope.Row{Reward: 1, Propensity: c.propensity, TargetPropensity: target[c.entry]}
	t.clicks, t.weight, t.qualityGain = t.clicks+1, t.weight+row.Weight(), t.qualityGain+c.qualityGain(target)
	return t.bet.Add(row)
}

// qualitySlack is how far mean Ĉ may fall on the later clicks, which the search could not hold it on.
const qualitySlack = 0.005

func (t *weightsTest) judge(a *attempt, f *finding) {
	w, lift, quality := f.weights, t.weight/t.clicks-1, t.qualityGain/t.clicks
	maps.Copy(a.Metrics, map[string]float64{
		"performance": w.Performance, "quality": w.Quality, "novelty": w.Novelty, "duplicate": w.Duplicate,
		"predicted_lift": f.lift, "test_clicks": t.clicks, "lift": lift, "quality_change": quality, "p_value": t.bet.PValue(), "alpha": t.bet.Alpha,
	})
	outcome := "not clearly better than the live weights"
	switch {
	case t.clicks == 0:
		a.Reason = "no later click can test the weights that were found"
		return
	case t.bet.Won() && lift > 0 && quality < -qualitySlack:
		outcome = "better than the live weights, but with a lower mean quality"
	case t.bet.Won() && lift > 0:
		a.Promoted, outcome = true, "better than the live weights"
	}
	a.Reason = fmt.Sprintf("%s: %g,%g,%g,%g would have had %+.1f%% on %.0f later clicks", outcome, w.Performance, w.Quality, w.Novelty, w.Duplicate, 100*lift, t.clicks)
	var own []string
	for c := range f.replaces {
		own = append(own, c.ID)
	}
	if slices.Sort(own); a.Promoted && len(own) > 0 {
		a.Reason += fmt.Sprintf("; they replace the own weights of %.200s", strings.Join(own, ", "))
	}
}
