package ad

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// DefaultPolicy is the policy that earns most in replays of real tests.
const DefaultPolicy = "thompson:0.45"

// DefaultGenerate is the number of drafts that are written for an article.
const DefaultGenerate = 5

// Limits of a campaign.
const (
	MaxAnchors    = 100
	MaxAnchorText = 500
	MaxGenerate   = 50
	maxAvoid      = 1000
)

// A Campaign is an advertiser's settings. Optional fields are pointers until Complete fills them in.
type Campaign struct {
	ID             string          `json:"id,omitempty" doc:"If given, the same as in the path."`
	Brand          string          `json:"brand"`
	Brief          string          `json:"brief,omitempty" doc:"What the brand sells and how it speaks."`
	Destination    string          `json:"destination" doc:"Where a click leads."`
	Anchors        []Anchor        `json:"anchors" doc:"The first is the default ad."`
	Avoid          []string        `json:"avoid,omitempty" doc:"Words and phrases that generated text must not use."`
	Generate       *int            `json:"generate,omitempty" doc:"Drafts written when an article needs candidates; 0 serves the anchors alone. Default 5."`
	Goal           Goal            `json:"goal,omitempty" doc:"clicks (the default), or conversions to learn from attributed credit."`
	Policy         string          `json:"policy,omitempty" doc:"Default thompson:0.45."`
	TopK           *int            `json:"top_k,omitempty" doc:"How many of the best candidates epsilon-greedy explores. Default 5."`
	Weights        *WeightSettings `json:"weights,omitempty"`
	Safety         *SafetySettings `json:"safety,omitempty"`
	Holdout        *float64        `json:"holdout,omitempty" doc:"Share of traffic that gets the baseline, from 0 to 0.5. Default 0.1."`
	Paused         bool            `json:"paused,omitempty"`
	Start          string          `json:"start,omitempty" doc:"First day, as 2027-03-01."`
	End            string          `json:"end,omitempty" doc:"Last day, inclusive."`
	TimeZone       string          `json:"time_zone,omitempty" doc:"IANA zone of start, end and the daily cap. Default UTC."`
	MaxImpressions int64           `json:"max_impressions,omitempty" doc:"Ads handed out in all; 0 is no cap."`

	MaxDailyImpressions int64         `json:"max_daily_impressions,omitempty" doc:"Ads handed out in a day; 0 is no cap."`
	Pacing              Pacing        `json:"pacing,omitempty" doc:"even (the default) spreads the total between start and end, and the daily cap over the day; asap does not."`
	FrequencyCap        *FrequencyCap `json:"frequency_cap,omitempty"`
	Priority            int           `json:"priority,omitempty" doc:"From 0 to 100. A placement takes the highest that can serve."`
	Weight              *float64      `json:"weight,omitempty" doc:"Its share among campaigns of one priority. Default 1."`
	House               bool          `json:"house,omitempty" doc:"Fill a placement only when no other campaign can."`
	Placements          []string      `json:"placements,omitempty" doc:"Default: all."`
	Targeting           *Targeting    `json:"targeting,omitempty"`
}

// SafetySettings say which articles a campaign keeps away from.
type SafetySettings struct {
	Threshold     *float64 `json:"threshold,omitempty" doc:"Block above this probability. Default 0.5."`
	Block         []string `json:"block,omitzero" required:"false" doc:"Categories to block. Default: all but politics."`
	WaitUntilRead bool     `json:"wait_until_read,omitempty" doc:"Show no ad until the article has been read."`
}

// Anchor returns the anchor with an id, and whether there is one.
func (c *Campaign) Anchor(id string) (Anchor, bool) {
	for _, a := range c.Anchors {
		if a.ID == id {
			return a, true
		}
	}
	return Anchor{}, false
}

// Screen returns the settings in the form that judges a Risk.
func (s *SafetySettings) Screen() (Screen, error) {
	screen := DefaultScreen()
	screen.Threshold = *cmp.Or(s.Threshold, &screen.Threshold)
	if !(screen.Threshold >= 0 && screen.Threshold <= 1) {
		return screen, Errorf(Invalid, "threshold must be from 0 to 1, not %g", screen.Threshold)
	}
	if s.Block != nil {
		screen.Blocks = [NumCategories]bool{}
	}
	for _, name := range s.Block {
		category, err := ParseCategory(name)
		if err != nil {
			return screen, err
		}
		screen.Blocks[category] = true
	}
	return screen, nil
}

// MaxID is the most characters in the id of a campaign, an anchor or a placement.
const MaxID = 64

// CheckID checks the id of a campaign, an anchor or a placement.
func CheckID(field, id string) error {
	const marks = "._-"
	foreign := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !strings.ContainsRune(marks, r)
	}
	if id == "" || strings.Contains(marks, id[:1]) || utf8.RuneCountInString(id) > MaxID || strings.ContainsFunc(id, foreign) {
		return Errorf(Invalid, "%s: %.80q must be 1 to 64 letters, digits, '.', '_' or '-', starting with a letter or digit", field, id)
	}
	return nil
}

// FillDefaults fills in the settings that are left out.
func (c *Campaign) FillDefaults() {
	c.Generate = cmp.Or(c.Generate, new(DefaultGenerate))
	c.Policy = cmp.Or(c.Policy, DefaultPolicy)
	c.TopK = cmp.Or(c.TopK, new(5))
	c.Holdout = cmp.Or(c.Holdout, new(0.1))
	c.Safety = cmp.Or(c.Safety, &SafetySettings{})
}

// Complete fills in the defaults and checks every field but the policy, which package bandit reads.
func (c *Campaign) Complete() error {
	c.Brand, c.Destination = strings.TrimSpace(c.Brand), strings.TrimSpace(c.Destination)
	c.FillDefaults()

	_, _, flightErr := c.Flight()
	_, screenErr := c.Safety.Screen()
	if screenErr != nil {
		screenErr = Errorf(Invalid, "safety: %v", screenErr)
	}
	return cmp.Or(
		CheckID("id", c.ID),
		CheckText("brand", c.Brand, 1, 200),
		CheckText("brief", c.Brief, 0, 10_000),
		checkLink("destination", c.Destination),
		c.completeAnchors(),
		c.checkAvoid(),
		c.completeGoal(),
		checkRange("generate", float64(*c.Generate), 0, MaxGenerate),
		checkRange("top_k", float64(*c.TopK), 1, 1000),
		checkRange("holdout", *c.Holdout, 0, 0.5),
		c.completeDelivery(),
		c.Weights.Over(DefaultWeights).Check(),
		screenErr,
		flightErr,
	)
}

func (c *Campaign) completeAnchors() error {
	if len(c.Anchors) == 0 || len(c.Anchors) > MaxAnchors {
		return Errorf(Invalid, "anchors: a campaign has 1 to %d anchors, not %d", MaxAnchors, len(c.Anchors))
	}
	taken := map[string]bool{}
	for i := range c.Anchors {
		a, field := &c.Anchors[i], fmt.Sprintf("anchors[%d]", i)
		for n := i + 1; a.ID == ""; n++ {
			id := fmt.Sprintf("a%d", n)
			if _, used := c.Anchor(id); !used {
				a.ID = id
			}
		}
		if taken[a.ID] {
			return Errorf(Invalid, "%s.id: %.80q is used twice", field, a.ID)
		}
		taken[a.ID] = true
		if err := a.complete(field); err != nil {
			return err
		}
	}
	return nil
}

var brokenSlot = regexp.MustCompile(`(?i)\{\s*topic\b`)

func (a *Anchor) complete(field string) error {
	a.Text = strings.TrimSpace(a.Text)
	a.Layout = cmp.Or(strings.ToLower(a.Layout), "card")
	served := a.Creative().Text
	if brokenSlot.MatchString(served) {
		return Errorf(Invalid, "%s.text: a slot is written {topic|fallback}, with the words to show when there is no topic", field)
	}
	if _, ok := LayoutLimits[a.Layout]; !ok {
		return Errorf(Invalid, "%s.layout: %.80q is not text, card or banner", field, a.Layout)
	}
	if a.ImageURL != "" && !IsUpload(a.ImageURL) {
		if err := checkLink(field+".image_url", a.ImageURL); err != nil {
			return err
		}
	}
	if a.Prior != 0 {
		if err := checkRange(field+".prior", a.Prior, 0.01, 100); err != nil {
			return err
		}
	}
	return cmp.Or(
		CheckID(field+".id", a.ID),
		CheckText(field+".text", strings.TrimSpace(served), 1, MaxAnchorText),
		CheckText(field+".cta", a.CTA, 0, 100),
	)
}

func (c *Campaign) completeGoal() error {
	if c.Goal = Goal(strings.ToLower(strings.TrimSpace(string(c.Goal)))); c.Goal != "" && c.Goal != ClickGoal && c.Goal != ConversionGoal {
		return Errorf(Invalid, "goal: %.80q is not clicks or conversions", c.Goal)
	}
	return nil
}

func (c *Campaign) checkAvoid() error {
	if len(c.Avoid) > maxAvoid {
		return Errorf(Invalid, "avoid: at most %d entries, not %d", maxAvoid, len(c.Avoid))
	}
	for i, phrase := range c.Avoid {
		if err := CheckText(fmt.Sprintf("avoid[%d]", i), strings.TrimSpace(phrase), 1, 100); err != nil {
			return err
		}
	}
	return nil
}

// CheckText checks that a field has from shortest to longest characters, none of them NUL.
func CheckText(field, text string, shortest, longest int) error {
	switch {
	case len(text) < shortest:
		return Errorf(Invalid, "%s is empty", field)
	case len(text) > longest && utf8.RuneCountInString(text) > longest:
		return Errorf(Invalid, "%s is longer than %d characters", field, longest)
	case strings.IndexByte(text, 0) >= 0:
		return Errorf(Invalid, "%s holds a NUL character", field)
	}
	return nil
}

func checkRange(field string, value, low, high float64) error {
	if !(value >= low && value <= high) {
		return Errorf(Invalid, "%s must be from %.15g to %.15g, not %.15g", field, low, high, value)
	}
	return nil
}
