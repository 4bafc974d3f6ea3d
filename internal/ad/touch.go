package ad

import (
	"cmp"
	"time"
)

// A Goal is what a campaign learns to earn.
type Goal string

// The goals.
const (
	ClickGoal      Goal = "clicks"
	ConversionGoal Goal = "conversions"
)

// LearnsFromCredit reports whether the campaign goes by attributed conversions in place of clicks.
func (c *Campaign) LearnsFromCredit() bool { return c.Goal == ConversionGoal }

// A Touch is a user's contact with a channel, a conversion, or both at once.
type Touch struct {
	UserID     string
	At         time.Time
	Brand      string // "" if it counts for every brand
	Channel    string // "" for a conversion alone
	Conversion bool
	Value      float64
}

// Check checks an imported touch.
func (t *Touch) Check() error {
	if t.Channel == "" && !t.Conversion {
		return Errorf(Invalid, "the row has no channel and is no conversion")
	}
	return cmp.Or(CheckText("user_id", t.UserID, 1, MaxUserID), CheckText("brand", t.Brand, 0, 200), CheckText("channel", t.Channel, 0, 200), checkRange("value", t.Value, 0, MaxValue))
}
