// Package sim simulates readers: of past A/B tests for replay, of the demo's site, and of a news site.
package sim

import (
	"slices"
	"strconv"
	"strings"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/model"
	"github.com/adloop/adloop/internal/text"
)

// A Test is a past A/B test of headlines. One ID may cover several tests, one for each image.
type Test struct {
	ID   string
	Arms []Arm
}

// An Arm is a headline with what it got. It has at least one impression.
type Arm struct {
	Headline            string
	Impressions, Clicks int64
}

func (a Arm) rate() float64 { return float64(a.Clicks) / float64(a.Impressions) }

func (t Test) impressions() (sum float64) {
	for _, arm := range t.Arms {
		sum += float64(arm.Impressions)
	}
	return sum
}

// Training is what may be learned from before a replay.
type Training struct {
	Tests []Test
	Pairs []model.ClickPair // Group is the ID of the pair's test, if that is known
}

// Apart returns the training data without any test that shares a headline with a replayed one, and how many those were.
// It also leaves out the pairs of tests whose counts it has, which say nothing more.
func (t Training) Apart(replayed []Test) (apart Training, overlapping int) {
	bare := func(headline string) string { return strings.Join(text.Words(headline), "") }
	seen, leaky, counted := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, test := range replayed {
		for _, arm := range test.Arms {
			seen[bare(arm.Headline)] = true
		}
	}
	for _, test := range t.Tests {
		counted[test.ID] = true
		if slices.ContainsFunc(test.Arms, func(a Arm) bool { return seen[bare(a.Headline)] }) {
			leaky[test.ID] = true
		}
	}
	for _, pair := range t.Pairs {
		if seen[bare(pair.Winner)] || seen[bare(pair.Loser)] {
			leaky[pair.Group] = true
		}
	}
	apart.Tests = slices.DeleteFunc(slices.Clone(t.Tests), func(test Test) bool { return leaky[test.ID] })
	apart.Pairs = slices.DeleteFunc(slices.Clone(t.Pairs), func(p model.ClickPair) bool { return leaky[p.Group] || counted[p.Group] })
	return apart, len(leaky)
}

// Train fits the click model, or returns nil if there is nothing to compare.
func (t Training) Train(seed uint64) (*model.Clicks, error) {
	var rows []model.ClickRow
	for i, test := range t.Tests {
		for j, arm := range test.Arms {
			rows = append(rows, model.ClickRow{
				Group: test.ID + "/" + strconv.Itoa(i), Impressions: float64(arm.Impressions), Clicks: float64(arm.Clicks),
				Creative: &model.ClickCreative{ID: strconv.Itoa(j), Creative: plainCard(arm.Headline)},
			})
		}
	}
	if len(rows)+len(t.Pairs) == 0 {
		return nil, nil
	}
	return model.TrainClicks(rows, t.Pairs, seed)
}

func plainCard(headline string) ad.Creative { return ad.Creative{Text: headline, Layout: "card"} }
