package attribution_test

import (
	"context"
	"fmt"
	"log"

	"github.com/adloop/adloop/attribution"
)

// Everyone sees display, some see search, and only search makes people buy.
func Example() {
	var b attribution.Builder
	display, search := b.Channel("display"), b.Channel("search")
	for customer := range int32(6000) {
		sawSearch := customer%2 == 0
		if sawSearch {
			b.Touch(customer, search, 1*attribution.Day)
		}
		for day := range int64(customer % 3) {
			b.Touch(customer, display, (2+day)*attribution.Day)
		}
		outcome := attribution.Outcome{Weight: 1, End: 5 * attribution.Day}
		if luck := customer / 6 % 20; luck == 0 || sawSearch && luck < 8 {
			outcome.Conversions, outcome.Value = 1, 50
		}
		b.Outcome(customer, outcome)
	}
	journeys, err := b.Build(attribution.Options{})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	additive, err := attribution.FitAdditive(ctx, journeys)
	if err != nil {
		log.Fatal(err)
	}
	for _, model := range []attribution.Model{attribution.Rule{Kind: attribution.Last}, additive} {
		result, err := attribution.Attribute(ctx, model, journeys, 1)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("search gets %.1f of the credit\n", result.Channel("search").Share.Share)
		if result.Incremental != nil {
			fmt.Printf("ads caused %.1f of the conversions\n", result.Incremental.Share.Share)
		}
	}
	// Output:
	// search gets 0.3 of the credit
	// search gets 0.9 of the credit
	// ads caused 0.8 of the conversions
}

// A saved model needs its Schema, so that new journeys are numbered as it expects.
func ExampleLoadAdditive() {
	past, err := attribution.Simulate("long", 5000, 1)
	if err != nil {
		log.Fatal(err)
	}
	fitted, err := attribution.FitAdditive(context.Background(), past.Journeys)
	if err != nil {
		log.Fatal(err)
	}
	saved, err := fitted.MarshalBinary() // store past.Schema beside it, as JSON
	if err != nil {
		log.Fatal(err)
	}

	model, err := attribution.LoadAdditive(past.Schema, saved)
	if err != nil {
		log.Fatal(err)
	}
	var b attribution.Builder
	b.Touch(0, b.Channel("display"), 1*attribution.Day)
	b.Touch(0, b.Channel("search"), 9*attribution.Day)
	b.Convert(0, attribution.NoChannel, 9*attribution.Day, 59.9)
	b.Column("intent").SetNumber(0, 0.3)
	b.Column("member").SetNumber(0, 1)
	journeys, err := b.Build(attribution.Options{Schema: past.Schema})
	if err != nil {
		log.Fatal(err)
	}
	credits := attribution.Credits(model, journeys)
	fmt.Println("search gets more than display:", credits[1] > credits[0])
	// Output: search gets more than display: true
}
