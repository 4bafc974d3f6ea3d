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
