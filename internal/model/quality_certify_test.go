package model_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/model"
)

func isTrusted(q *model.Quality) bool {
	_, trusted := q.Threshold()
	return trusted
}

func TestCertifiedThresholdKeepsItsPromise(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 8))
	chances := []float64{0.995, 0.1, 0.88}
	q := trainQuality(t, reviews(rng, 1000, chances...), 1)
	if isTrusted(q) {
		t.Error("trusted before it is certified")
	}
	found := q.Certify(reviews(rng, 1500, chances...))
	threshold, trusted := reloadQuality(t, q).Threshold()
	var passed, approved float64
	for _, l := range reviews(rng, 6000, chances...) {
		if q.Predict(inputOf(l)) >= threshold {
			if passed++; l.Approved {
				approved++
			}
		}
	}
	if !trusted || passed < 1000 || approved < 0.95*passed {
		t.Errorf("%+v gives %v, %v, which passes %v ads, %v of them approved", found, threshold, trusted, passed, approved)
	}
	if q.Certify(reviews(rng, 1500, 0.9, 0.1, 0.9)); isTrusted(q) {
		t.Error("still trusted after the reviewers grew stricter")
	}
}

func TestLuckIsNotCertified(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 9))
	q, heldOut := trainQuality(t, reviews(rng, 300, 0.95), 1), reviews(rng, 400, 1)
	const rounds = 100
	certified := func(chance float64) (count int) {
		for range rounds {
			for i := range heldOut {
				heldOut[i].Approved = rng.Float64() < chance
			}
			if q.Certify(heldOut); isTrusted(q) {
				count++
			}
		}
		return count
	}
	short, good := certified(0.949), certified(0.99)
	t.Logf("of %d runs, %d are certified at 94.9%% and %d at 99%%", rounds, short, good)
	if short > rounds/20 || good < rounds*9/10 {
		t.Fail()
	}
}

func TestWhatCountsAsEvidence(t *testing.T) {
	rng := rand.New(rand.NewPCG(10, 10))
	fitted, unseen := reviews(rng, 200, 1), reviews(rng, 100, 1)
	q := trainQuality(t, fitted, 1)
	respelt, overturned := slices.Clone(fitted), slices.Clone(unseen[:10])
	for i := range respelt {
		respelt[i].Text = strings.ToUpper(respelt[i].Text) + "."
	}
	for i := range overturned {
		overturned[i].Approved = false
	}
	for name, c := range map[string]struct {
		labels []ad.Feedback
		want   model.Certificate
	}{
		"nothing":           {},
		"training labels":   {labels: respelt},
		"too few, repeated": {slices.Repeat(unseen[:30], 10), model.Certificate{Labels: 30}},
		"enough":            {unseen, model.Certificate{Labels: 100, Passed: 100, Approved: 100}},
		// At 95%, 99 or more of 100 has a chance of 0.037, and 98 or more 0.118.
		"one overturned": {slices.Concat(unseen, overturned[:1]), model.Certificate{Labels: 100, Passed: 100, Approved: 99}},
		"two overturned": {slices.Concat(unseen, overturned[:2]), model.Certificate{Labels: 100}},
	} {
		if got := q.Certify(c.labels); got != c.want || isTrusted(q) != (c.want.Passed > 0) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
	var none *model.Quality
	if none.Certify(unseen); isTrusted(none) {
		t.Error("no model is trusted")
	}
}

func TestDoubtedAdsDoNotPassOnTheRecordOfOthers(t *testing.T) {
	rng := rand.New(rand.NewPCG(11, 11))
	q := trainQuality(t, reviews(rng, 300, 1, 0), 1)
	bad := ad.Feedback{Text: openers[1] + filler(rng)}
	q.Certify(append(reviews(rng, 500, 1), bad))
	if threshold, trusted := q.Threshold(); !trusted || q.Predict(inputOf(bad)) >= threshold {
		t.Errorf("the threshold is %v, %v", threshold, trusted)
	}
}
