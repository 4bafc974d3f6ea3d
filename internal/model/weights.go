package model

import (
	"bytes"
	"encoding/json"

	"github.com/adloop/adloop/internal/ad"
)

const weightsFormat = 1

// Weights are the score's weights as the weights loop found them. A nil one has the defaults.
type Weights struct {
	Format int `json:"format"`
	ad.Weights
	// Replaces holds the campaigns' own weights that lost to these. A campaign that changes its own has them again.
	Replaces map[string]ad.WeightSettings `json:"replaces,omitempty"`
}

// Shared returns the weights of campaigns that set none.
func (w *Weights) Shared() ad.Weights {
	if w == nil {
		return ad.DefaultWeights
	}
	return w.Weights
}

// Governs reports whether a campaign goes by these weights alone.
func (w *Weights) Governs(c *ad.Campaign) bool {
	if c.Weights == nil || *c.Weights == (ad.WeightSettings{}) {
		return true
	} else if w == nil || c.Weights.Fixed {
		return false
	}
	replaced, ok := w.Replaces[c.ID]
	return ok && replaced.Over(w.Weights) == c.Weights.Over(w.Weights)
}

// For returns the weights that a campaign serves with.
func (w *Weights) For(c *ad.Campaign) ad.Weights {
	if w.Governs(c) {
		return w.Shared()
	}
	return c.Weights.Over(ad.DefaultWeights)
}

// MarshalBinary returns the file, which is JSON.
func (w *Weights) MarshalBinary() ([]byte, error) {
	file, err := json.MarshalIndent(Weights{weightsFormat, w.Shared(), w.Replaced()}, "", "  ")
	return append(file, '\n'), err
}

// Replaced returns Replaces, also of nil.
func (w *Weights) Replaced() map[string]ad.WeightSettings {
	if w == nil {
		return nil
	}
	return w.Replaces
}

// IsWeights reports whether a file is meant as weights: a JSON object that has one.
func IsWeights(file []byte) bool {
	var found struct{ Performance, Quality, Novelty, Duplicate any }
	return json.Unmarshal(file, &found) == nil && (found.Performance != nil || found.Quality != nil || found.Novelty != nil || found.Duplicate != nil)
}

// LoadWeights reads what MarshalBinary or a person wrote. A weight that is left out has its default.
func LoadWeights(file []byte) (*Weights, error) {
	w := &Weights{Weights: ad.DefaultWeights}
	if json.Unmarshal(file, w) == nil && w.Format > weightsFormat {
		return nil, ad.Errorf(ad.Invalid, "the weights have format %d, and this adloop reads up to %d; upgrade adloop", w.Format, weightsFormat)
	}
	decoder := json.NewDecoder(bytes.NewReader(file))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(w); err != nil {
		return nil, ad.Errorf(ad.Invalid, "this is not a JSON object of performance, quality, novelty and duplicate: %v", err)
	}
	return w, w.Check()
}
