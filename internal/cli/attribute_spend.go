package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/internal/table"
)

type channelSpend struct {
	channel string
	amount  float64
}

// readSpend adds up each channel's rows. It takes --column spend=NAME out of the flags, which leaves those of the journeys.
func readSpend(ctx context.Context, path string, flags *tableFlags) (spend []channelSpend, err error) {
	o := table.Options{Columns: []table.Column{required("channel"), required("spend", "cost", "amount_spent")}, Rename: map[string]string{}}
	flags.columns = slices.DeleteFunc(flags.columns, func(pair string) bool {
		ours, theirs, _ := strings.Cut(pair, "=")
		switch table.NameKey(ours) {
		case "channel":
			o.Columns[0].Aliases = []string{theirs}
		case "spend":
			o.Rename[ours] = theirs
			return true
		}
		return false
	})
	r, err := openTable(ctx, path, o)
	if err != nil {
		return nil, err
	}
	defer r.Close() //nolint:errcheck // it was only read
	channel, amount, places := r.Field("channel"), r.Field("spend"), map[string]int{}
	for r.Next() {
		if amount.Missing() {
			continue // not known, which is not the same as free
		}
		name := string(idBytes(r, channel, "channel"))
		i, known := places[attribution.ChannelKey(name)]
		if !known {
			i, places[attribution.ChannelKey(name)], spend = len(spend), len(spend), append(spend, channelSpend{channel: name})
		}
		spend[i].amount += amountOf(r, amount, "spend")
	}
	if r.Err() == nil && spend == nil {
		return nil, r.Failf("no row has a spend")
	}
	return spend, r.Err()
}

// A channelResult is a channel's credit and what it cost. A ratio is left out where it would divide by 0.
type channelResult struct {
	attribution.ChannelCredit
	Spend             *float64 `json:"spend,omitempty"`
	CostPerConversion *float64 `json:"cost_per_conversion,omitempty"`
	Return            *float64 `json:"return,omitempty"` // value over spend
	IncrementalReturn *float64 `json:"incremental_return,omitempty"`
}

// withSpend joins credit and spend. A channel with spend and no touches comes last, with no credit.
func withSpend(credits []attribution.ChannelCredit, spend []channelSpend) []channelResult {
	results, places := make([]channelResult, len(credits)), map[string]int{}
	for i, credit := range credits {
		results[i].ChannelCredit, places[attribution.ChannelKey(credit.Channel)] = credit, i
	}
	ratio := func(a, b float64) *float64 {
		if b < 1e-9 {
			return nil
		}
		return new(a / b)
	}
	for _, s := range spend {
		i, known := places[attribution.ChannelKey(s.channel)]
		if !known {
			i, results = len(results), append(results, channelResult{ChannelCredit: attribution.ChannelCredit{Channel: s.channel}})
		}
		c := &results[i]
		c.Spend, c.CostPerConversion, c.Return = new(s.amount), ratio(s.amount, c.Conversions), ratio(c.Value, s.amount)
		if c.IncrementalValue != nil {
			c.IncrementalReturn = ratio(*c.IncrementalValue, s.amount)
		}
	}
	return results
}

// noteSpend names the channels that are in only one of the two files, as a misspelt one would be.
func (r *attributeRun) noteSpend() {
	if r.spend == nil {
		return
	}
	first := r.results[0]
	if untouched := first.Channels[len(first.Result.Channels):]; len(untouched) > 0 {
		r.notef("The spend file has %s that no journey has, such as %.60q.", count(len(untouched), "channel"), untouched[0].Channel)
	}
	free := slices.DeleteFunc(slices.Clone(first.Channels), func(c channelResult) bool { return c.Spend != nil || c.Channel == attribution.NoTouch })
	if len(free) > 0 {
		r.notef("The spend file lacks %s, such as %.60q.", count(len(free), "channel"), free[0].Channel)
	}
}
