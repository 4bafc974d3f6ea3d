package ctr

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func wantNear(t *testing.T, name string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, not %v", name, got, want)
	}
}

func TestTallyOfTwoClasses(t *testing.T) {
	tally := NewTally(2, Decider{Positive: 1, Threshold: 0.3})
	for _, row := range []struct {
		p      float64
		class  int
		weight float64
	}{{0.8, 1, 2}, {0.4, 1, 1}, {0.4, 0, 3}, {0.1, 1, 1}, {0.1, 0, 5}} {
		tally.Add([]float64{1 - row.p, row.p}, row.class, row.weight)
	}
	s, constant := tally.Scores(), tally.Constant([]float64{3, 1})
	if want := [][]float64{{5, 3}, {1, 3}}; !reflect.DeepEqual(s.Confusion, want) {
		t.Errorf("the confusion matrix is %v, not %v", s.Confusion, want)
	}
	for name, pair := range map[string][2]float64{
		"accuracy": {s.Accuracy, 8. / 12}, "precision": {s.Precision, 0.5}, "recall": {s.Recall, 0.75}, "F1": {s.F1, 0.6},
		"likeliest": {s.LikeliestAccuracy, 10. / 12}, "AUC": {s.AUC, (16 + 6.5 + 2.5) / 32}, "calibration": {s.Calibration, 3.8 / 4},
		"calibration error": {s.CalibrationError, (0.4 + 0.6 + 0.4) / 12},
		"constant log loss": {constant.LogLoss, -(4*math.Log(0.25) + 8*math.Log(0.75)) / 12}, "constant AUC": {constant.AUC, 0.5},
		"constant accuracy": {constant.Accuracy, 8. / 12}, "constant F1": {constant.F1, 0},
		// Calling only 0.8 gives an F-measure of 2/3, and calling 0.4 too gives 0.6.
		"threshold": {tally.Curve(1).BestThreshold(), 0.6},
	} {
		wantNear(t, name, pair[0], pair[1], 2e-4)
	}
}

func TestTallyOfThreeClasses(t *testing.T) {
	tally := NewTally(3, Decider{Positive: -1})
	tally.Add([]float64{0.6, 0.3, 0.1}, 0, 1)
	tally.Add([]float64{0.4, 0.4, 0.2}, 1, 1) // the first wins a tie
	tally.Add([]float64{0.2, 0.7, 0.1}, 1, 1)
	tally.Add([]float64{0.5, 0.35, 0.15}, 2, 1)
	s := tally.Scores()
	wantNear(t, "log loss", s.LogLoss, -math.Log(0.6*0.4*0.7*0.15)/4, 1e-12)
	wantNear(t, "accuracy", s.Accuracy, 0.5, 1e-12)
	wantNear(t, "precision", s.Precision, (1./3+1+0)/3, 1e-12)
	wantNear(t, "F1", s.F1, (0.5+2./3+0)/3, 1e-12)
	wantNear(t, "AUC", s.AUC, (1+1+2./3)/3, 1e-12)
}

func TestMergedTalliesAgreeWithTheExactScores(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var probabilities, labels, weights []float64
	whole := NewTally(2, Decider{Positive: 0})
	for range 4 {
		part := NewTally(2, Decider{Positive: 0})
		for range 5000 {
			p, weight, class := Sigmoid(rng.NormFloat64()-4), rng.Float64(), 1
			if rng.Float64() < p {
				class = 0
			}
			part.Add([]float64{p, 1 - p}, class, weight)
			probabilities, labels, weights = append(probabilities, p), append(labels, float64(1-class)), append(weights, weight)
		}
		data, err := part.Export()
		if err != nil || whole.Import(data) != nil || NewTally(3, Decider{Positive: -1}).Import(data) == nil {
			t.Fatalf("exporting and importing: %v", err)
		}
	}
	auc, _ := AUC(probabilities, labels, weights)
	loss, _ := LogLoss(probabilities, labels, weights)
	wantNear(t, "AUC", whole.Scores().AUC, auc, 2e-5)
	wantNear(t, "log loss", whole.Scores().LogLoss, loss, 1e-12)
}

func TestARowOfAnUnseenClassIsAWrongPrediction(t *testing.T) {
	part, tally := NewTally(3, Decider{Positive: -1}), NewTally(3, Decider{Positive: -1})
	part.Add([]float64{0.5, 0.25, 0.25}, 0, 1)
	part.Add([]float64{0.25, 0.5, 0.25}, 1, 1)
	part.Add([]float64{0.8, 0.1, 0.1}, UnseenClass, 2)
	exported, err := part.Export()
	if err != nil || tally.Import(exported) != nil {
		t.Fatal("the sums were not passed on")
	}
	// Class 0 is called for a weight of 3, of which 1 is right. Class 1 is perfect.
	s := tally.Scores()
	got, want := []float64{s.Accuracy, s.UnseenShare, s.LogLoss, s.Precision, s.Recall, tally.Constant([]float64{2, 1, 1}).Accuracy}, []float64{0.5, 0.5, math.Ln2, 2.0 / 3, 1, 0.25}
	if !floats.EqualApprox(got, want, 1e-12) {
		t.Errorf("got %v, want %v", got, want)
	}
}
