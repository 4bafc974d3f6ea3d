package ctr

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestAUCCountsEveryPair(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		var scores, labels, weights []float64
		for range 30 {
			scores = append(scores, float64(rng.IntN(8)))
			labels = append(labels, float64(rng.IntN(3))/2)
			weights = append(weights, float64(rng.IntN(5)))
		}
		var won, all float64
		for i := range scores {
			for j := range scores {
				pair := weights[i] * labels[i] * weights[j] * (1 - labels[j])
				all += pair
				if scores[i] > scores[j] {
					won += pair
				} else if scores[i] == scores[j] {
					won += pair / 2
				}
			}
		}
		if got, err := AUC(scores, labels, weights); err != nil || math.Abs(got-won/all) > 1e-12 {
			t.Fatalf("got %v, %v; want %v", got, err, won/all)
		}
	}
}

func TestLogLoss(t *testing.T) {
	got, err := LogLoss([]float64{0.5, 0.25, 0}, []float64{1, 0.5, 0}, []float64{1, 2, 1})
	if want := math.Log(2*4*4.0/3) / 4; err != nil || math.Abs(got-want) > 1e-12 {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestScoresRefuseBadInput(t *testing.T) {
	for _, bad := range [][3][]float64{
		{},
		{{0.5, 0.5}, {1}},
		{{0.5, 0.5}, {1, 0}, {1}},
		{{0.5, math.NaN()}, {1, 0}},
		{{0.5, 0.5}, {1, -1}},
		{{0.5, 0.5}, {1, 0}, {1, -1}},
	} {
		if _, err := AUC(bad[0], bad[1], bad[2]); err == nil {
			t.Errorf("AUC accepted %v", bad)
		}
		if _, err := LogLoss(bad[0], bad[1], bad[2]); err == nil {
			t.Errorf("LogLoss accepted %v", bad)
		}
	}
	if _, err := AUC([]float64{1, 2}, []float64{1, 1}, nil); err == nil {
		t.Error("AUC accepted one class")
	}
	if _, err := LogLoss([]float64{2}, []float64{1}, nil); err == nil {
		t.Error("LogLoss accepted a probability of 2")
	}
}
