package ctr_test

import (
	"fmt"
	"log"

	"github.com/adloop/adloop/ctr"
)

func ExampleFit() {
	mobile, desktop := []ctr.Feature{{Index: 0, Value: 1}}, []ctr.Feature{{Index: 1, Value: 1}}
	model, err := ctr.Fit([]ctr.Example{
		{Features: mobile, Label: 400.0 / 100_000, Weight: 100_000},
		{Features: desktop, Label: 100.0 / 50_000, Weight: 50_000},
	}, ctr.Options{Size: 2, L2: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("mobile %.2f%%, desktop %.2f%%\n", 100*model.Predict(mobile), 100*model.Predict(desktop))
	// Output: mobile 0.40%, desktop 0.20%
}

func ExampleAUC() {
	fmt.Println(ctr.AUC([]float64{0.1, 0.4, 0.35, 0.8}, []float64{0, 0, 1, 1}, nil))
	// Output: 0.75 <nil>
}

func ExampleLearner() {
	learner, err := ctr.NewLearner(ctr.LearnerOptions{Bits: 16})
	if err != nil {
		log.Fatal(err)
	}
	device := func(name string) []ctr.Feature {
		return []ctr.Feature{{Index: uint32(ctr.Hash(0, []byte(name)) % (1 << 16)), Value: 1}}
	}
	for range 10_000 {
		learner.Learn(ctr.Example{Features: device("phone"), Label: 0.3, Weight: 1})
		learner.Learn(ctr.Example{Features: device("desktop"), Label: 0.1, Weight: 1})
	}
	fmt.Printf("%.1f %.1f %.1f\n", learner.Predict(device("phone")), learner.Predict(device("desktop")), learner.Predict(device("watch")))
	// Output: 0.3 0.1 0.2
}

func ExampleTally() {
	tally := ctr.NewTally(2, ctr.Decider{Positive: 1, Threshold: 0.3})
	for _, row := range []struct {
		probability float64
		click       int
	}{{0.1, 0}, {0.4, 0}, {0.35, 1}, {0.8, 1}} {
		tally.Add([]float64{1 - row.probability, row.probability}, row.click, 1)
	}
	s := tally.Scores()
	fmt.Printf("AUC %.2f, log loss %.3f, precision %.2f, recall %.2f\n", s.AUC, s.LogLoss, s.Precision, s.Recall)
	// Output: AUC 0.75, log loss 0.472, precision 0.67, recall 1.00
}
