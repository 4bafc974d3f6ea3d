package lstm_test

import (
	"context"
	"fmt"
	"log"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/attribution/lstm"
)

// Search works only after video here, which no model that adds up touches can learn.
func Example() {
	var b attribution.Builder
	for i, row := range []struct {
		path        []string
		conversions float64
	}{
		{nil, 100},
		{[]string{"video"}, 200},
		{[]string{"search"}, 200},
		{[]string{"search", "video"}, 400},
		{[]string{"video", "search"}, 3000},
	} {
		for step, channel := range row.path {
			b.Touch(int32(i), b.Channel(channel), int64(step))
		}
		b.Outcome(int32(i), attribution.Outcome{Weight: 10_000, Conversions: row.conversions, End: attribution.NoTime})
	}
	journeys, err := b.Build(attribution.Options{Untimed: true})
	if err != nil {
		log.Fatal(err)
	}
	model, err := lstm.Fit(context.Background(), journeys, lstm.Options{Epochs: 6})
	if err != nil {
		log.Fatal(err)
	}
	chances := model.Predict(journeys)
	fmt.Printf("search, then video: %.1f\nvideo, then search: %.1f\n", chances[3], chances[4])
	fmt.Printf("credit for the latter: %.1f\n", attribution.Credits(model, journeys)[4:])
	// Output:
	// search, then video: 0.0
	// video, then search: 0.3
	// credit for the latter: [0.5 0.5]
}
