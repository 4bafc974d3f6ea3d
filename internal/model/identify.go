package model

import (
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/artifact"
)

// Identify checks a model file in full and returns the loop that it belongs to.
func Identify(file []byte) (loop ad.Loop, err error) {
	switch artifact.KindOf(file) {
	case artifact.Quality:
		_, err = LoadQuality(file)
		return ad.QualityLoop, err
	case artifact.Clicks:
		_, err = LoadClicks(file)
		return ad.ClicksLoop, err
	default:
		_, err = LoadSafety(file)
		return ad.SafetyLoop, err
	}
}
