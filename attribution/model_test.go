package attribution

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/adloop/adloop/internal/artifact"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type pathRow struct {
	path               string
	conversions, nulls float64
}

func fromPaths(t testing.TB, rows ...pathRow) *Journeys {
	var b Builder
	for i, row := range rows {
		for _, name := range strings.Fields(row.path) {
			b.Touch(int32(i), b.Channel(name), 0)
		}
		b.Outcome(int32(i), Outcome{row.conversions + row.nulls, row.conversions, 10 * row.conversions, NoTime})
	}
	return build(t, &b, Options{Untimed: true})
}

func everyModel(js *Journeys, order int) []Model {
	ctx := context.Background()
	models := []Model{must(FitMarkov(ctx, js, order))}
	for _, kind := range RuleKinds {
		models = append(models, Rule{Kind: kind})
	}
	if learnable, _ := js.Learnable(); learnable.HasBothOutcomes() {
		models = append(models, must(FitAdditive(ctx, js)), must(FitLogistic(ctx, js)))
	}
	return models
}

func load(like Model, schema *Schema, data []byte) (Model, error) {
	switch like.(type) {
	case *Additive:
		return LoadAdditive(schema, data)
	case *Logistic:
		return LoadLogistic(schema, data)
	case *Markov:
		return LoadMarkov(schema, data)
	}
	return LoadRule(data)
}

func checkAddsUp(t rapid.TB, m Model, js *Journeys) {
	r, err := Attribute(context.Background(), m, js, 1)
	if err != nil {
		t.Fatalf("%T: %v", m, err)
	}
	var conversions, value float64
	for _, c := range r.Channels {
		conversions, value = conversions+c.Conversions, value+c.Value
		if !(c.Conversions >= 0 && c.Value >= 0 && 0 <= c.Low && c.Low <= c.Share.Share && c.Share.Share <= c.High && c.High <= 1) ||
			c.Range != nil && !(c.Range[0] <= c.Low+1e-12 && c.High <= c.Range[1]+1e-12) ||
			c.IncrementalConversions != nil && !(*c.IncrementalConversions >= 0 && *c.IncrementalConversions <= c.Conversions*(1+1e-9)+1e-9) {
			t.Fatalf("%T: %+v", m, c)
		}
	}
	if all := js.Totals(); !(math.Abs(conversions-all.Conversions) <= 1e-9*all.Conversions && math.Abs(value-all.Value) <= 1e-9*all.Value) {
		t.Fatalf("%T gives out %v and %v of %+v", m, conversions, value, all)
	}
	rest := r.Credits()
	for _, j := range js.Converted().All() {
		own := rest[:len(j.Touches)]
		if rest = rest[len(own):]; len(own) > 0 && !(slices.Min(own) >= 0 && math.Abs(floats.Sum(own)-1) < 1e-9) {
			t.Fatalf("%T divides a journey into %v", m, own)
		}
	}
}

func TestCreditsAreNeverNegativeAndAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var b Builder
		control, counts := b.Column("x"), rapid.SampledFrom([]float64{0, 0, 1, 1, 0.5, 7, 1e6})
		for customer := range rapid.Int32Range(1, 12).Draw(t, "journeys") {
			for _, name := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "d"}), 0, 6).Draw(t, "touches") {
				b.Touch(customer, b.Channel(name), rapid.Int64Range(0, 9000*Day).Draw(t, "time"))
			}
			conversions := counts.Draw(t, "conversions")
			if customer == 0 {
				conversions++
			}
			b.Outcome(customer, Outcome{conversions + counts.Draw(t, "nulls"), conversions, counts.Draw(t, "value"), 9000 * Day})
			control.SetNumber(customer, rapid.Float64().Draw(t, "control"))
		}
		js := must(b.Build(Options{Untimed: rapid.Bool().Draw(t, "untimed")}))
		for _, m := range everyModel(js, rapid.IntRange(1, 4).Draw(t, "order")) {
			checkAddsUp(t, m, js)
			loaded := must(load(m, js.Schema, must(m.MarshalBinary())))
			if !slices.Equal(loaded.Score(js), m.Score(js)) {
				t.Fatalf("%T scores differently once saved", m)
			}
		}
	})
}

func FuzzLoadedModels(f *testing.F) {
	rows := []pathRow{{"a b", 5, 20}, {"b a", 9, 3}, {"b b", 1, 30}}
	js, later := fromPaths(f, rows...), fromPaths(f, append(rows, pathRow{"a z z b", 1, 0}, pathRow{"", 1, 0})...)
	models := everyModel(js, 2)
	for _, m := range models {
		f.Add(must(artifact.PayloadOf(m)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, like := range models {
			if m, err := load(like, js.Schema, data); err == nil {
				Evaluate(m, later)
				checkAddsUp(t, m, later)
			}
		}
	})
}

func TestRules(t *testing.T) {
	var b Builder
	for _, day := range []int64{0, 7, 14, 14} {
		b.Touch(0, b.Channel("a"), day*Day)
	}
	js := build(t, &b, Options{})
	for kind, want := range map[RuleKind][]float64{
		First: {1, 0, 0, 0}, Last: {0, 0, 0, 1}, Linear: {0.25, 0.25, 0.25, 0.25}, TimeDecay: {1. / 11, 2. / 11, 4. / 11, 4. / 11}, Position: {0.4, 0.1, 0.1, 0.4},
	} {
		if got := Credits(Rule{Kind: kind}, js); !floats.EqualApprox(got, want, 1e-12) {
			t.Errorf("%s: got %v, want %v", kind, got, want)
		}
	}
}

func TestMarkovSolversAgreeWithCounting(t *testing.T) {
	rng, rows := rand.New(rand.NewPCG(3, 3)), make([]pathRow, 300)
	holding, all := make([]float64, 11), 0.0
	for i := range rows {
		rows[i].conversions, rows[i].nulls = float64(rng.IntN(3)), float64(1+rng.IntN(9))
		for range 1 + rng.IntN(7) {
			rows[i].path += " " + string(rune('a'+rng.IntN(len(holding))))
		}
		for c := range holding {
			if strings.ContainsRune(rows[i].path, rune('a'+c)) {
				holding[c] += rows[i].conversions
			}
		}
		all += rows[i].conversions
	}
	js := fromPaths(t, rows...)
	// A chain that remembers whole journeys loses just the conversions whose journey holds the channel.
	if floats.Scale(1/all, holding); !floats.EqualApprox(must(FitMarkov(t.Context(), js, 8)).Effects, holding, 1e-12) {
		t.Errorf("order 8 differs from %v", holding)
	}
	c := must(newChain(t.Context(), js, 1))
	inverted, iterated := [][]float64{make([]float64, 11)}, [][]float64{make([]float64, 11)}
	must(c.backwards(c.flow).iterate(t.Context(), [][]float64{c.wins}, iterated, 1e-12))
	if err := c.backwards(c.flow).invert([][]float64{c.wins}, inverted); err != nil || !floats.EqualApprox(inverted[0], iterated[0], 1e-11) {
		t.Errorf("inverted %v, iterated %v: %v", inverted, iterated, err)
	}
}
