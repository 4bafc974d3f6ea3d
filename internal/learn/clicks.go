package learn

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/model"
)

const (
	sampledRows  = 200_000 // of clicked impressions, and of the others
	fewestClicks = 40
	ipsClip      = 10
)

// clicks holds out the latest decisions, fits the earlier ones with and without clipped IPS weights, and keeps the better fit.
func (l Learner) clicks(ctx context.Context, liveModel ad.Model, a *attempt) error {
	window, windowErr := l.Store.RewardWindow(ctx)
	live, liveErr := Clicks(liveModel)
	if err := cmp.Or(windowErr, liveErr); err != nil {
		return err
	}
	log, err := l.Store.Exposures(ctx, a.At.Add(-window), sampledRows)
	if err != nil {
		return err
	}
	slices.SortFunc(log, func(x, y ad.Exposure) int { return bytes.Compare(x.ID[:], y.ID[:]) })
	clicks := countClicks(log)
	a.Metrics["rows"], a.Metrics["clicks"] = float64(len(log)), float64(clicks)
	if clicks < fewestClicks {
		return a.skip("%d clicks are older than the reward window of %s, and training needs %d", clicks, window, fewestClicks)
	}
	a.From, a.To = unixMilli(log[0]), unixMilli(log[len(log)-1])
	train, test := splitLatest(log, min(clicks/4, max(clicks/10, 1000)))
	if live != nil {
		test = slices.DeleteFunc(test, func(e ad.Exposure) bool { return unixMilli(e) <= liveModel.FittedTo })
	}
	if countClicks(test) < fewestTested {
		return a.skip("%d clicks are new to the live model, and a test needs %d", countClicks(test), fewestTested)
	}

	testRows := clickRows(test, nil)
	loss, liveLoss, z := math.Inf(1), 0.0, 0.0
	for i, weigh := range weightings(train) {
		challenger, err := model.TrainClicks(clickRows(train, weigh), nil, l.Seed)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		own, other, gain := model.CompareClicks(challenger, live, testRows)
		a.Metrics[[...]string{"unweighted_log_loss", "ips_log_loss"}[i]] = own
		if own < loss {
			a.trained, loss, liveLoss, z = challenger, own, other, gain
		}
	}
	a.fittedTo = unixMilli(train[len(train)-1])
	a.Metrics["test_rows"], a.Metrics["log_loss"], a.Metrics["live_log_loss"], a.Metrics["z"] = float64(len(test)), loss, liveLoss, z
	a.Promoted = z >= signalZ || live != nil && z >= gainZ
	a.Reason = verdict(a.Promoted, loss, liveLoss, fmt.Sprintf("%d later impressions", len(test)))
	return nil
}

func unixMilli(e ad.Exposure) int64 { return e.ID.Time().UnixMilli() }

func countClicks(log []ad.Exposure) (clicks int) {
	for _, e := range log {
		if e.Clicked {
			clicks++
		}
	}
	return clicks
}

// splitLatest cuts off the end of the log that holds a number of clicks.
func splitLatest(log []ad.Exposure, clicks int) (earlier, later []ad.Exposure) {
	cut := len(log)
	for clicks > 0 {
		if cut--; log[cut].Clicked {
			clicks--
		}
	}
	return log[:cut], log[cut:]
}

// A weighting turns a propensity into a weight. nil weighs all rows alike.
type weighting func(propensity float64) float64

// weightings returns none, and clipped IPS weights of mean 1 if the log has propensities. Rows without one keep weight 1.
func weightings(log []ad.Exposure) []weighting {
	var rows, sum float64
	for _, e := range log {
		if e.Propensity > 0 {
			rows, sum = rows+e.Weight, sum+e.Weight*min(1/e.Propensity, ipsClip)
		}
	}
	if rows == 0 {
		return []weighting{nil}
	}
	return []weighting{nil, func(p float64) float64 { return min(1/p, ipsClip) * rows / sum }}
}

// clickRows sums the exposures of each candidate in each context.
func clickRows(log []ad.Exposure, weigh weighting) []model.ClickRow {
	type context struct{ segment, features string }
	type cell struct {
		candidate *ad.Candidate
		topic     ad.Topic
		context
	}
	var rows []model.ClickRow
	cells, creatives, features := map[cell]int{}, map[*ad.Candidate]*model.ClickCreative{}, map[context][]string{}
	for _, e := range log {
		key := cell{e.Candidate, e.Topic, context{e.Segment, e.Features}}
		i, ok := cells[key]
		if !ok {
			if creatives[e.Candidate] == nil {
				creatives[e.Candidate] = new(model.ClickCreativeOf(e.Candidate))
			}
			if features[key.context] == nil {
				features[key.context] = featureList(e)
			}
			i, cells[key] = len(rows), len(rows)
			rows = append(rows, model.ClickRow{Group: e.Candidate.CampaignID, Creative: creatives[e.Candidate], Topic: e.Topic, Features: features[key.context]})
		}
		weight := e.Weight
		if weigh != nil && e.Propensity > 0 {
			weight *= weigh(e.Propensity)
		}
		rows[i].Impressions += weight
		rows[i].Clicks += weight * oneIf(e.Clicked)
	}
	return rows
}

// featureList counts the segment as a feature. That keeps the segment's own click rate
// out of the creatives' effects, while serving leaves the segment to the fast part of P̂.
func featureList(e ad.Exposure) []string {
	features := strings.FieldsFunc(e.Features, func(r rune) bool { return r == '\n' })
	if e.Segment != "" {
		features = append(features, model.SegmentFeature(e.Segment))
	}
	return features
}
