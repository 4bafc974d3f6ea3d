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
	clicks := countClicks(log)
	a.Metrics["rows"], a.Metrics["clicks"] = float64(len(log)), float64(clicks)
	if clicks < fewestClicks {
		return a.skip("%d clicks are older than the reward window of %s, and training needs %d", clicks, window, fewestClicks)
	}
	a.From, a.To = period(log)
	train, test := splitLatest(log, min(clicks/4, max(clicks/10, 1000)))
	if live != nil {
		test = slices.DeleteFunc(test, func(e ad.Exposure) bool { return unixMilli(e) <= liveModel.FittedTo })
	}
	if countClicks(test) < fewestTested {
		return a.skip("%d clicks are new to the live model, and a test needs %d", countClicks(test), fewestTested)
	}

	testRows, trainCells := newClickCells(test).rows(nil), newClickCells(train)
	loss, liveLoss, z := math.Inf(1), 0.0, 0.0
	for i, weigh := range weightings(train) {
		challenger, err := model.TrainClicks(trainCells.rows(weigh), nil, l.Seed)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		own, other, gain := model.CompareClicks(challenger, live, testRows)
		a.Metrics[[...]string{"unweighted_log_loss", "ips_log_loss"}[i]] = own
		if own < loss {
			a.trained, loss, liveLoss, z = challenger, own, other, gain
		}
	}
	_, a.fittedTo = period(train)
	a.Metrics["test_rows"], a.Metrics["log_loss"], a.Metrics["live_log_loss"], a.Metrics["z"] = float64(len(test)), loss, liveLoss, z
	a.Promoted = z >= signalZ || live != nil && z >= gainZ
	a.Reason = verdict(a.Promoted, loss, liveLoss, fmt.Sprintf("%d later impressions", len(test)))
	return nil
}

func unixMilli(e ad.Exposure) int64 { return e.ID.Time().UnixMilli() }

// period returns the times of the earliest and the latest exposure.
func period(log []ad.Exposure) (from, to int64) {
	return unixMilli(slices.MinFunc(log, byTime)), unixMilli(slices.MaxFunc(log, byTime))
}

func byTime(x, y ad.Exposure) int { return bytes.Compare(x.ID[:], y.ID[:]) }

func countClicks(log []ad.Exposure) (clicks int) {
	for _, e := range log {
		if e.Clicked {
			clicks++
		}
	}
	return clicks
}

// splitLatest parts the log, in place, where its end holds a number of clicks.
func splitLatest(log []ad.Exposure, clicks int) (earlier, later []ad.Exposure) {
	var clicked []ad.Exposure
	for _, e := range log {
		if e.Clicked {
			clicked = append(clicked, e)
		}
	}
	slices.SortFunc(clicked, byTime)
	first, cut := clicked[len(clicked)-clicks], 0
	for i := range log {
		if byTime(log[i], first) < 0 {
			log[cut], log[i] = log[i], log[cut]
			cut++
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

// clickCells groups exposures by their candidate and context.
type clickCells struct {
	log    []ad.Exposure
	cellOf []int32 // by exposure
	cells  []model.ClickRow
}

func newClickCells(log []ad.Exposure) clickCells {
	type context struct{ segment, features string }
	c := clickCells{log: log, cellOf: make([]int32, len(log))}
	candidates, contexts, cells := map[*ad.Candidate]int{}, map[context]int{}, make(map[uint64]int32, len(log)/2)
	var creatives []*model.ClickCreative
	var features [][]string
	var firsts [][3]int // by cell: its first exposure, its candidate and its context
	for i := range log {
		e := &log[i]
		candidate, known := candidates[e.Candidate]
		if !known {
			candidate, candidates[e.Candidate] = len(creatives), len(creatives)
			creatives = append(creatives, new(model.ClickCreativeOf(e.Candidate)))
		}
		setting, known := contexts[context{e.Segment, e.Features}]
		if !known {
			setting, contexts[context{e.Segment, e.Features}] = len(features), len(features)
			features = append(features, featureList(*e))
		}
		key := uint64(candidate)<<40 | uint64(setting)<<16 | uint64(e.Topic) // a sample has under 2^24 rows
		if c.cellOf[i], known = cells[key]; !known {
			c.cellOf[i], cells[key] = int32(len(firsts)), int32(len(firsts))
			firsts = append(firsts, [3]int{i, candidate, setting})
		}
	}
	c.cells = make([]model.ClickRow, len(firsts))
	for i, first := range firsts {
		e := &log[first[0]]
		c.cells[i] = model.ClickRow{Group: e.Candidate.CampaignID, Creative: creatives[first[1]], Topic: e.Topic, Features: features[first[2]]}
	}
	return c
}

// rows sums the exposures of each cell. The result is valid until the next call.
func (c clickCells) rows(weigh weighting) []model.ClickRow {
	for i := range c.cells {
		c.cells[i].Impressions, c.cells[i].Clicks = 0, 0
	}
	for i, e := range c.log {
		if weigh != nil && e.Propensity > 0 {
			e.Weight *= weigh(e.Propensity)
		}
		row := &c.cells[c.cellOf[i]]
		row.Impressions += e.Weight
		row.Clicks += e.Weight * oneIf(e.Clicked)
	}
	return c.cells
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
