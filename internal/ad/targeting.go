package ad

import (
	"cmp"
	"slices"
	"strings"
)

// Targeting narrows where a campaign runs. A request must match one entry of each list that has any.
type Targeting struct {
	Sites           []string `json:"sites,omitempty" doc:"Hosts. One also covers its subdomains."`
	Topics          []string `json:"topics,omitempty" doc:"The page's own topic or section, a built-in subject such as travel, or a learned topic's number."`
	Keywords        []string `json:"keywords,omitempty" doc:"Words or phrases among the article's main words, its keywords or its URL."`
	ExcludeKeywords []string `json:"exclude_keywords,omitempty" doc:"The same, to keep away from."`
	Segments        []string `json:"segments,omitempty"`
	Devices         []string `json:"devices,omitempty" doc:"desktop, mobile or tablet."`
}

// Devices are the kinds of device that a campaign can target.
var Devices = []string{"desktop", "mobile", "tablet"}

// MaxTargets is the most entries in one list of a campaign's targeting.
const MaxTargets = 1000

// Limits on what a request says of its page.
const (
	MaxKeywords = 100
	MaxKeyword  = 100 // characters, also of a topic
)

func (t *Targeting) complete() error {
	if t == nil {
		return nil
	}
	phrase := func(s string) (string, error) { return s, CheckText("it", s, 1, MaxKeyword) }
	return cmp.Or(
		completeList("targeting.sites", t.Sites, ParseSite),
		completeList("targeting.topics", t.Topics, phrase),
		completeList("targeting.keywords", t.Keywords, phrase),
		completeList("targeting.exclude_keywords", t.ExcludeKeywords, phrase),
		completeList("targeting.segments", t.Segments, func(s string) (string, error) { return s, CheckText("it", s, 1, MaxSegment) }),
		completeList("targeting.devices", t.Devices, func(s string) (string, error) {
			if s = strings.ToLower(s); !slices.Contains(Devices, s) {
				return s, Errorf(Invalid, "%.80q is not desktop, mobile or tablet", s)
			}
			return s, nil
		}),
	)
}

// completeList replaces each entry with its checked form.
func completeList(field string, list []string, parse func(string) (string, error)) error {
	if len(list) > MaxTargets {
		return Errorf(Invalid, "%s: at most %d entries, not %d", field, MaxTargets, len(list))
	}
	for i := range list {
		entry, err := parse(strings.TrimSpace(list[i]))
		if err != nil {
			return Errorf(Invalid, "%s[%d]: %v", field, i, err)
		}
		list[i] = entry
	}
	return nil
}

// Device returns the user's feature of that name, or "".
func (u *User) Device() string {
	for _, feature := range u.Features {
		if device, ok := strings.CutPrefix(feature, "device="); ok {
			return device
		}
	}
	return ""
}
