package lstm

import (
	"bytes"
	"math"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/internal/artifact"
)

func TestALoadedModelGivesTheSameAnswers(t *testing.T) {
	js := must(attribution.Simulate("long", 150, 1)).Journeys
	for _, o := range everyOption {
		o.Seed = 7
		m := must(Fit(t.Context(), js, o))
		data := must(m.MarshalBinary())
		loaded := must(Load(js.Schema, data))
		if !slices.Equal(loaded.Score(js), m.Score(js)) || !slices.Equal(loaded.Predict(js), m.Predict(js)) {
			t.Errorf("%+v changed when saved", o)
		}
		for size := 0; size < len(data); size += 13 {
			if _, err := Load(js.Schema, data[:size]); err == nil {
				t.Fatalf("%d of %d bytes were accepted", size, len(data))
			}
		}
		if _, err := Load(&attribution.Schema{Channels: js.Channels}, data); err == nil {
			t.Error("a schema without the controls was accepted")
		}
	}
}

// The file was written by the first release of the format. Never write it again.
func TestFormat1StillMeansTheSame(t *testing.T) {
	js := releasedJourneys()
	m := must(Load(js.Schema, must(os.ReadFile("testdata/format1.bin"))))
	got, want := append(m.Predict(js), m.Score(js)...), []float64{0.11874, 0.57828, 0.10147, 0.08994, 0.18844, 0.53573, 0.54574}
	if !floats.EqualApprox(got, want, 1e-4) {
		t.Errorf("got %.5f, want %.5f", got, want)
	}
}

func releasedJourneys() *attribution.Journeys {
	var b attribution.Builder
	member := b.Column("member")
	for i, hours := range [][]int64{{0, 1, 70}, {5, 30}} {
		for k, hour := range hours {
			b.Touch(int32(i), b.Channel([]string{"email", "video"}[(i+k)%2]), hour*attribution.Day/24)
		}
		member.SetNumber(int32(i), float64(i))
		b.Outcome(int32(i), attribution.Outcome{Weight: 20, Conversions: float64(3 + 9*i), End: 3 * attribution.Day})
	}
	schema := attribution.Schema{Channels: []string{"email", "video"}, Controls: []attribution.Control{{Name: "member", Knots: []float32{0, 1}}}}
	return must(b.Build(attribution.Options{Schema: &schema}))
}

func FuzzLoad(f *testing.F) {
	js := releasedJourneys()
	for _, o := range everyOption {
		o.Hidden = 1
		f.Add(must(artifact.PayloadOf(must(Fit(f.Context(), js, o)))))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Load(js.Schema, data)
		if err != nil {
			return
		}
		if sum := floats.Sum(m.Predict(js)) + floats.Sum(m.Score(js)); math.IsNaN(sum) || math.IsInf(sum, 0) {
			t.Errorf("the predictions and scores add up to %v", sum)
		}
		if !bytes.Contains(must(m.MarshalBinary()), data) {
			t.Error("the model saves as other bytes")
		}
	})
}
