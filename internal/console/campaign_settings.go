package console

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/adloop/adloop/internal/ad"
)

// A setting ties one of the editor's fields to a campaign. Its name is the JSON path that ad's errors start with.
// Both functions get a campaign that has been through unfold.
type setting struct {
	name string
	show func(*ad.Campaign) []string // as a browser sends it back if nobody touches it
	read func(*ad.Campaign, *form)
}

// settings has all of a campaign but its id and its anchors.
var settings = []setting{
	lineSetting("brand", func(c *ad.Campaign) *string { return &c.Brand }),
	lineSetting("destination", func(c *ad.Campaign) *string { return &c.Destination }),
	lineSetting("goal", func(c *ad.Campaign) *ad.Goal { return &c.Goal }).orElse(string(ad.ClickGoal)),
	flagSetting("paused", func(c *ad.Campaign) *bool { return &c.Paused }),

	lineSetting("start", func(c *ad.Campaign) *string { return &c.Start }),
	lineSetting("end", func(c *ad.Campaign) *string { return &c.End }),
	lineSetting("time_zone", func(c *ad.Campaign) *string { return &c.TimeZone }),
	wholeSetting("max_impressions", func(c *ad.Campaign) *int64 { return &c.MaxImpressions }),
	wholeSetting("max_daily_impressions", func(c *ad.Campaign) *int64 { return &c.MaxDailyImpressions }),
	lineSetting("pacing", func(c *ad.Campaign) *ad.Pacing { return &c.Pacing }).orElse(string(ad.EvenPacing)),
	wholeSetting("frequency_cap.impressions", func(c *ad.Campaign) *int { return &c.FrequencyCap.Impressions }),
	numberSetting("frequency_cap.hours", func(c *ad.Campaign) *float64 { return &c.FrequencyCap.Hours }),
	wholeSetting("priority", func(c *ad.Campaign) *int { return &c.Priority }),
	optionalSetting("weight", func(c *ad.Campaign) **float64 { return &c.Weight }),
	flagSetting("house", func(c *ad.Campaign) *bool { return &c.House }),

	listSetting("placements", func(c *ad.Campaign) *[]string { return &c.Placements }),
	listSetting("targeting.sites", func(c *ad.Campaign) *[]string { return &c.Targeting.Sites }),
	listSetting("targeting.topics", func(c *ad.Campaign) *[]string { return &c.Targeting.Topics }),
	listSetting("targeting.keywords", func(c *ad.Campaign) *[]string { return &c.Targeting.Keywords }),
	listSetting("targeting.exclude_keywords", func(c *ad.Campaign) *[]string { return &c.Targeting.ExcludeKeywords }),
	listSetting("targeting.segments", func(c *ad.Campaign) *[]string { return &c.Targeting.Segments }),
	{"targeting.devices",
		func(c *ad.Campaign) []string {
			return slices.DeleteFunc(slices.Clone(ad.Devices), func(d string) bool { return !slices.Contains(c.Targeting.Devices, d) })
		},
		func(c *ad.Campaign, f *form) { c.Targeting.Devices = slices.Clone(f.Values["targeting.devices"]) }},

	{"safety.block", blockedCategories,
		func(c *ad.Campaign, f *form) { c.Safety.Block = append([]string{}, f.Values["safety.block"]...) }}, // nil would be the default
	percentSetting("safety.threshold", 100, func(c *ad.Campaign) **float64 { return &c.Safety.Threshold }),
	flagSetting("safety.wait_until_read", func(c *ad.Campaign) *bool { return &c.Safety.WaitUntilRead }),

	textSetting("brief", func(c *ad.Campaign) *string { return &c.Brief }),
	listSetting("avoid", func(c *ad.Campaign) *[]string { return &c.Avoid }),
	countSetting("generate", func(c *ad.Campaign) **int { return &c.Generate }),

	percentSetting("holdout", 50, func(c *ad.Campaign) **float64 { return &c.Holdout }),
	lineSetting("policy", func(c *ad.Campaign) *string { return &c.Policy }),
	countSetting("top_k", func(c *ad.Campaign) **int { return &c.TopK }),
	optionalSetting("weights.performance", func(c *ad.Campaign) **float64 { return &c.Weights.Performance }),
	optionalSetting("weights.quality", func(c *ad.Campaign) **float64 { return &c.Weights.Quality }),
	optionalSetting("weights.novelty", func(c *ad.Campaign) **float64 { return &c.Weights.Novelty }),
	optionalSetting("weights.duplicate", func(c *ad.Campaign) **float64 { return &c.Weights.Duplicate }),
	flagSetting("weights.fixed", func(c *ad.Campaign) *bool { return &c.Weights.Fixed }),
}

// unfold returns a copy whose optional groups all exist, and are its own.
func unfold(c *ad.Campaign) *ad.Campaign {
	u := *c
	u.FillDefaults()
	u.Anchors, u.Safety = slices.Clone(u.Anchors), new(*u.Safety)
	u.Targeting = new(*cmp.Or(u.Targeting, &ad.Targeting{}))
	u.FrequencyCap = new(*cmp.Or(u.FrequencyCap, &ad.FrequencyCap{}))
	u.Weights = new(*cmp.Or(u.Weights, &ad.WeightSettings{}))
	return &u
}

// fold returns a copy without the groups that say nothing.
func fold(u *ad.Campaign) *ad.Campaign {
	c := *u
	if t := c.Targeting; len(slices.Concat(t.Sites, t.Topics, t.Keywords, t.ExcludeKeywords, t.Segments, t.Devices)) == 0 {
		c.Targeting = nil
	}
	if c.FrequencyCap.Impressions == 0 {
		c.FrequencyCap = nil
	}
	if *c.Weights == (ad.WeightSettings{}) {
		c.Weights = nil
	}
	return &c
}

func blockedCategories(c *ad.Campaign) (names []string) {
	screen, _ := c.Safety.Screen() // a stored campaign has been checked
	for category := range ad.NumCategories {
		if screen.Blocks[category] {
			names = append(names, category.String())
		}
	}
	return names
}

// A browser drops line ends from a field of one line, and spells them alike in a longer one.
var (
	oneLine   = strings.NewReplacer("\r", " ", "\n", " ").Replace
	manyLines = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace
)

func lineSetting[T ~string](name string, at func(*ad.Campaign) *T) setting {
	return setting{name,
		func(c *ad.Campaign) []string { return []string{oneLine(string(*at(c)))} },
		func(c *ad.Campaign, f *form) { *at(c) = T(f.text(name)) }}
}

func textSetting(name string, at func(*ad.Campaign) *string) setting {
	s := lineSetting(name, at)
	s.show = func(c *ad.Campaign) []string { return []string{manyLines(*at(c))} }
	return s
}

// orElse shows what an empty value stands for.
func (s setting) orElse(meaning string) setting {
	return setting{s.name, func(c *ad.Campaign) []string { return []string{cmp.Or(s.show(c)[0], meaning)} }, s.read}
}

func listSetting(name string, at func(*ad.Campaign) *[]string) setting {
	return setting{name,
		func(c *ad.Campaign) []string { return []string{manyLines(strings.Join(*at(c), "\n"))} },
		func(c *ad.Campaign, f *form) { *at(c) = f.entries(name) }}
}

func flagSetting(name string, at func(*ad.Campaign) *bool) setting {
	return setting{name,
		func(c *ad.Campaign) []string { return ticked(*at(c)) },
		func(c *ad.Campaign, f *form) { *at(c) = f.checked(name) }}
}

// spellNumber leaves the field empty for nil.
func spellNumber(number *float64) []string {
	if number == nil {
		return nil
	}
	return []string{strconv.FormatFloat(*number, 'f', -1, 64)}
}

func unlessZero(number float64) *float64 {
	if number == 0 {
		return nil
	}
	return &number
}

// wholeSetting and numberSetting show 0 as an empty field.
func wholeSetting[T int | int64](name string, at func(*ad.Campaign) *T) setting {
	return setting{name,
		func(c *ad.Campaign) []string { return spellNumber(unlessZero(float64(*at(c)))) },
		func(c *ad.Campaign, f *form) { *at(c) = T(*cmp.Or(f.whole(name), new(int64))) }}
}

func numberSetting(name string, at func(*ad.Campaign) *float64) setting {
	return setting{name,
		func(c *ad.Campaign) []string { return spellNumber(unlessZero(*at(c))) },
		func(c *ad.Campaign, f *form) { *at(c) = *cmp.Or(f.number(name), new(float64)) }}
}

// optionalSetting, countSetting and percentSetting take an empty field for the default.
func optionalSetting(name string, at func(*ad.Campaign) **float64) setting {
	return setting{name,
		func(c *ad.Campaign) []string { return spellNumber(*at(c)) },
		func(c *ad.Campaign, f *form) { *at(c) = f.number(name) }}
}

func countSetting(name string, at func(*ad.Campaign) **int) setting {
	return setting{name,
		func(c *ad.Campaign) []string { return []string{strconv.Itoa(**at(c))} },
		func(c *ad.Campaign, f *form) {
			*at(c) = nil
			if n := f.whole(name); n != nil {
				*at(c) = new(int(*n))
			}
		}}
}

func percentSetting(name string, most float64, at func(*ad.Campaign) **float64) setting {
	tidy := func(x float64) *float64 { return new(math.Round(x*1e12) / 1e12) } // 100 times 0.07 is not 7
	return setting{name,
		func(c *ad.Campaign) []string {
			if *at(c) == nil {
				return nil
			}
			return spellNumber(tidy(100 * **at(c)))
		},
		func(c *ad.Campaign, f *form) {
			*at(c) = nil
			if n := f.number(name); n != nil && (*n < 0 || *n > most) {
				f.fail(name, fmt.Sprintf("this must be from 0 to %g%%", most))
			} else if n != nil {
				*at(c) = tidy(*n / 100)
			}
		}}
}
