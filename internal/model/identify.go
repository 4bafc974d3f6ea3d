package model

import "github.com/adloop/adloop/internal/ad"

// Identify checks a model file in full and returns the loop that it belongs to.
func Identify(file []byte) (loop ad.Loop, err error) {
	var k kind
	if len(file) > kindAt {
		k = kind(file[kindAt])
	}
	switch k {
	case kindQuality:
		_, err = LoadQuality(file)
		return ad.QualityLoop, err
	case kindClicks:
		_, err = LoadClicks(file)
		return ad.ClicksLoop, err
	default:
		_, err = LoadSafety(file)
		return ad.SafetyLoop, err
	}
}
