package learn

import "github.com/adloop/adloop/internal/ad"

// Sound returns a stored version if it loads. Otherwise it returns the built-in version in its place, and what is wrong.
func Sound(m ad.Model) (sound ad.Model, damage error) {
	switch m.Loop {
	case ad.SafetyLoop:
		_, damage = Safety(m)
	case ad.QualityLoop:
		_, damage = Quality(m)
	case ad.ClicksLoop:
		_, damage = Clicks(m)
	case ad.WeightsLoop:
		_, damage = Weights(m)
	case ad.PromptsLoop:
		_, damage = Program(m)
	}
	if damage != nil {
		return ad.Model{Loop: m.Loop, Live: m.Live, Pinned: m.Pinned}, damage
	}
	return m, nil
}
