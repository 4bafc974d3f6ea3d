package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/adloop/adloop/bandit"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
)

// A policyList is the value of --policy. It keeps the order of `--policy a b --policy c`.
type policyList struct {
	flags *pflag.FlagSet
	texts []string
	taken int // of the arguments
}

func (l *policyList) Type() string   { return "policy" }
func (l *policyList) String() string { return strings.Join(l.texts, ",") }

func (l *policyList) Set(text string) error {
	err := l.takeArguments(nil, l.flags.Args())
	l.texts = append(l.texts, text)
	return err
}

// takeArguments adds the arguments that have come since the last --policy.
func (l *policyList) takeArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 && len(l.texts) == 0 {
		return fmt.Errorf("the argument %q belongs to no flag; write lists without spaces, as in --arms 0.1,0.9", args[0])
	}
	l.texts, l.taken = append(l.texts, args[l.taken:]...), len(args)
	return nil
}

// specs reads the list. After a comma, a bare number is another parameter for the policy before it.
func (l *policyList) specs() (specs []bandit.Spec, err error) {
	texts := l.texts
	if len(texts) == 0 {
		texts = []string{"uniform", "epsilon-greedy", "softmax", "ucb1", "thompson", ad.DefaultPolicy}
	}
	for _, text := range texts {
		swept := ""
		for item := range strings.SplitSeq(text, ",") {
			if _, err := strconv.ParseFloat(strings.TrimSpace(item), 64); err == nil && swept != "" {
				item = swept + ":" + item
			}
			spec, err := bandit.ParseSpec(item)
			if err != nil {
				return nil, ad.Errorf(ad.Invalid, "--policy: %v", err)
			}
			specs, swept = append(specs, spec), item[:max(strings.IndexByte(item, ':'), 0)]
		}
	}
	return specs, nil
}

// A simulatedArm is Gaussian if it has a deviation.
type simulatedArm struct {
	Mean        float64  `json:"mean"`
	SD          *float64 `json:"sd,omitempty"`
	DriftTo     *float64 `json:"drift_to,omitempty"`
	CandidateID string   `json:"candidate_id,omitempty"`
	Text        string   `json:"text,omitempty"`
}

func (a simulatedArm) payout() bandit.Payout {
	if a.SD == nil {
		return bandit.Payout{Mean: a.Mean}
	}
	return bandit.Payout{Mean: a.Mean, SD: *a.SD, Gaussian: true}
}

func (a *app) simulatedArms(ctx context.Context, f *simulateFlags) (arms []simulatedArm, err error) {
	if f.campaign != "" {
		arms, err = a.campaignArms(ctx, f.campaign)
	} else {
		arms, err = parseArms(f.arms)
	}
	if err != nil || f.driftTo == "" {
		return arms, err
	}
	means := strings.Split(f.driftTo, ",")
	if len(means) != len(arms) {
		return nil, ad.Errorf(ad.Invalid, "--drift-to has %s for %s", count(len(means), "mean"), count(len(arms), "arm"))
	}
	for i, text := range means {
		drifted := arms[i].payout()
		if drifted.Mean, err = parseArmNumber(text); err == nil {
			err = drifted.Check()
		}
		if err != nil {
			return nil, ad.Errorf(ad.Invalid, "--drift-to: arm %d: %v", i+1, err)
		}
		arms[i].DriftTo = &drifted.Mean
	}
	return arms, nil
}

func parseArms(list string) (arms []simulatedArm, err error) {
	for i, text := range strings.Split(list, ",") {
		var arm simulatedArm
		mean, sd, gaussian := strings.Cut(text, ":")
		if arm.Mean, err = parseArmNumber(mean); err == nil && gaussian {
			arm.SD = new(float64)
			*arm.SD, err = parseArmNumber(sd)
		}
		if err == nil {
			err = arm.payout().Check()
		}
		if err != nil {
			return nil, ad.Errorf(ad.Invalid, "--arms: arm %d: %v; write rates as 0.1,0.9 or 10%%,90%%, and Gaussian arms as MEAN:SD", i+1, err)
		}
		arms = append(arms, arm)
	}
	return arms, nil
}

func parseArmNumber(text string) (float64, error) {
	digits, isPercent := strings.CutSuffix(strings.TrimSpace(text), "%")
	if isPercent {
		digits = strings.TrimSpace(digits) + "e-2" // unlike a division, this rounds only once
	}
	x, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a number", text)
	}
	return x, nil
}

// campaignArms returns the ads that were shown and are not rejected or blocked. Each gets one more
// click at the campaign's own rate, so that an ad with one lucky impression does not pass for the best.
func (a *app) campaignArms(ctx context.Context, campaign string) (arms []simulatedArm, err error) {
	var results ad.Results
	if err := a.reading(ctx, func(db *store.Store) error {
		results, err = db.Results(ctx, campaign)
		return err
	}); err != nil {
		return nil, err
	}
	shown := slices.DeleteFunc(results.Candidates, func(c ad.CandidateResult) bool {
		return c.Impressions == 0 || c.Status == ad.Rejected || c.Status == ad.Blocked
	})
	var all ad.Tally
	for _, c := range shown {
		all.Add(c.Tally)
	}
	if len(shown) < 2 || all.Clicks == 0 {
		return nil, ad.Errorf(ad.Invalid, "campaign %q has shown %s and has %s; a simulation needs two ads and a click",
			campaign, count(len(shown), "ad"), count(all.Clicks, "click"))
	}
	for _, c := range shown {
		rate := float64(c.Clicks+1) / (float64(c.Impressions) + 1/all.Rate())
		arms = append(arms, simulatedArm{Mean: min(rate, 1), CandidateID: c.CandidateID, Text: c.Text})
	}
	return arms, nil
}
