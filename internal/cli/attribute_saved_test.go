package cli

import (
	"encoding/json"
	"testing"

	"github.com/spf13/pflag"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/internal/artifact"
)

// A model file that opens must give credit to any journeys without a crash.
func FuzzSavedAttribution(f *testing.F) {
	models := (&app{seed: 1, threads: 1}).attributionModels(pflag.NewFlagSet("", pflag.ContinueOnError))
	simulation, err := attribution.Simulate("sequence", 200, 1)
	if err != nil {
		f.Fatal(err)
	}
	for _, m := range models {
		fitted, err := m.fit(f.Context(), simulation.Journeys)
		if err != nil {
			f.Fatal(err)
		}
		data, _ := artifact.PayloadOf(fitted)
		payload, _ := json.Marshal(savedAttribution{Name: m.name, Schema: simulation.Schema, Data: data})
		if _, err := parseSavedAttribution(payload, models); err != nil {
			f.Fatalf("%s: %v", m.name, err)
		}
		f.Add(payload)
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		saved, err := parseSavedAttribution(payload, models)
		if err != nil {
			return
		}
		var b attribution.Builder
		b.Touch(0, b.Channel("email"), 0)
		b.Convert(0, b.Channel("new"), attribution.Day, 1)
		b.Column("member").SetNumber(0, 1)
		js, err := b.Build(attribution.Options{Schema: saved.Schema, Window: saved.Window.duration()})
		if err != nil {
			return
		}
		if credits := attribution.Credits(saved.model, js); len(credits) != len(js.At(0).Touches) || len(saved.model.Predict(js)) > 1 {
			t.Errorf("credits %v", credits)
		}
	})
}
