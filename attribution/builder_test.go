package attribution

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func build(t testing.TB, b *Builder, o Options) *Journeys {
	t.Helper()
	js, err := b.Build(o)
	if err != nil {
		t.Fatal(err)
	}
	return js
}

// spell writes each journey as its customer and number, its touches with their ages, and its value.
func spell(js *Journeys) string {
	var lines []string
	for _, j := range js.All() {
		line := fmt.Sprintf("%d#%d", j.Customer, j.Number)
		for _, t := range j.Touches {
			line += fmt.Sprintf(" %s@%g", js.Channels[t.Channel], j.Age(t))
		}
		lines = append(lines, fmt.Sprintf("%s =%g/%g", line, j.Conversions, j.Value))
	}
	return strings.Join(lines, "; ")
}

func TestAnEventLogGivesTheSameJourneysInAnyOrder(t *testing.T) {
	events := []struct {
		customer int32
		channel  string
		day      int64
		value    float64
	}{
		{0, "old", 0, 0}, {0, "a", 40, 0}, {0, "b", 42, 0}, {0, "", 42, 10}, {0, "", 43, 20}, {0, "a", 44, 0}, {0, "c", 44, 30}, {0, "b", 50, 0},
		{1, "", 3, 0}, {2, "a", 1, 0}, {2, "", 45, 5},
	}
	const want = "0#1 a@2 b@0 =1/10; 0#2 =1/20; 0#3 a@0 c@0 =1/30; 0#4 b@0 =0/0; 1#1 =0/0; 2#1 =1/5"
	rng := rand.New(rand.NewPCG(1, 1))
	for range 50 {
		var b Builder
		for _, e := range events {
			if e.value > 0 {
				b.Convert(e.customer, b.Channel(e.channel), e.day*Day, e.value)
			} else {
				b.Touch(e.customer, b.Channel(e.channel), e.day*Day)
			}
		}
		js := build(t, &b, Options{Window: 30 * 24 * time.Hour})
		if got := spell(js); got != want {
			t.Fatalf("got  %s\nwant %s", got, want)
		}
		for _, j := range js.All() {
			for _, touch := range j.Touches {
				if e := events[touch.Event]; e.channel != js.Channels[touch.Channel] || e.day*Day != touch.Time {
					t.Fatalf("%+v points to %+v", touch, e)
				}
			}
		}
		rng.Shuffle(len(events), func(i, k int) { events[i], events[k] = events[k], events[i] })
	}
}

func TestAnEndThatGivesTheOutcomeAwayIsNotUsed(t *testing.T) {
	for name, test := range map[string]struct {
		won, lost int64
		age       float64
	}{"alike": {3 * Day, 3 * Day, 2}, "converters only": {3 * Day, NoTime, 0}, "day of the export": {3 * Day, 90 * Day, 0}} {
		var b Builder
		for customer := range int32(100) {
			b.Touch(customer, b.Channel("a"), Day)
			if customer%4 == 0 {
				b.Touch(customer, b.Channel("too late"), 4*Day)
				b.Outcome(customer, Outcome{1, 1, 0, test.won})
			} else {
				b.Outcome(customer, Outcome{1, 0, 0, test.lost})
			}
		}
		for _, j := range build(t, &b, Options{}).All() {
			if len(j.Touches) != 1 || j.Age(j.Touches[0]) != test.age {
				t.Fatalf("%s: %+v", name, j)
			}
		}
	}
}

func TestColumnsBecomeControlsOrAreNamed(t *testing.T) {
	var b Builder
	rng, columns := rand.New(rand.NewPCG(2, 2)), map[string]*Column{}
	column := func(name string) *Column {
		if columns[name] == nil {
			columns[name] = b.Column(name)
		}
		return columns[name]
	}
	for customer := range int32(3000) {
		intent, touches := rng.Float64(), 1+rng.IntN(4)
		won := flipCoin(rng, 0.6*intent*intent*intent)
		for day := range touches {
			b.Touch(customer, b.Channel("a"), int64(day)*Day)
			column("page").SetNumber(customer, float64(day))
		}
		b.Outcome(customer, Outcome{1, won, 0, NoTime})
		column("intent").SetNumber(customer, intent)
		column("device").SetText(customer, []string{"Phone", "phone", "desktop", ""}[rng.IntN(4)])
		column("site").SetText(customer, "shop")
		column("email").SetText(customer, "person"+strconv.Itoa(int(customer)))
		column("length").SetNumber(customer, float64(touches))
		column("revenue").SetNumber(customer, won*(1+rng.ExpFloat64()))
		column("minutes").SetNumber(customer, 4*won+rng.NormFloat64())
		column("status").SetText(customer, []string{"open", "won"}[int(math.Abs(won-flipCoin(rng, 0.005)))])
		if column("coupon"); won == 1 && rng.IntN(5) == 0 {
			column("coupon").SetText(customer, "code"+strconv.Itoa(rng.IntN(30)))
		}
	}
	js := build(t, &b, Options{})
	want := []LeftOut{
		{"page", ReasonVaries}, {"site", ReasonConstant}, {"email", ReasonIdentifier}, {"length", ReasonLength},
		{"revenue", ReasonLeak}, {"minutes", ReasonLeak}, {"status", ReasonLeak}, {"coupon", ReasonLeak},
	}
	if !slices.Equal(js.LeftOut, want) || len(js.Controls) != 2 || !slices.Equal(js.Controls[1].Levels, []string{"phone", "desktop"}) {
		t.Errorf("controls %v, left out %v", js.Controls, js.LeftOut)
	}
}

func TestAControlMayChangeBetweenACustomersJourneys(t *testing.T) {
	var b Builder
	orders := b.Column("orders")
	for customer := range int32(2) {
		for _, day := range []int64{5, 1, 2, 4} {
			if orders.From(b.Touch(customer, b.Channel("a"), day*Day)); day != 2 {
				orders.SetNumber(customer, float64(day/3)+10*float64(customer))
			}
		}
		orders.From(b.Convert(customer, NoChannel, 3*Day, 1))
	}
	var got []float32
	for _, j := range build(t, &b, Options{}).All() {
		got = append(got, j.Controls...)
	}
	if want := []float32{0, 1, 10, 11}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSplitKeepsEveryoneOnOneSide(t *testing.T) {
	var log, paths Builder
	for customer := range int32(2000) {
		log.Convert(customer, log.Channel("a"), 1, 2)
		log.Touch(customer, log.Channel("a"), 2)
		paths.Touch(customer, paths.Channel("a"), 0)
		paths.Outcome(customer, Outcome{float64(customer%100) + 1.5, 1, 3, NoTime})
	}
	for name, js := range map[string]*Journeys{"log": build(t, &log, Options{}), "paths": build(t, &paths, Options{Untimed: true})} {
		train, test := js.Split(HeldOut, 1)
		all, a, b := js.Totals(), train.Totals(), test.Totals()
		if a.Weight+b.Weight != all.Weight || a.Value+b.Value != all.Value || math.Abs(b.Conversions/all.Conversions-0.3) > 0.04 || math.Abs(b.Weight/all.Weight-0.3) > 0.04 {
			t.Errorf("%s: %+v splits into %+v and %+v", name, all, a, b)
		}
		for i := 0; name == "log" && i < test.Len(); i += 2 {
			if test.At(i).Customer != test.At(i+1).Customer {
				t.Fatalf("customer %d is on both sides", test.At(i).Customer)
			}
		}
	}
}
