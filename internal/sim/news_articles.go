package sim

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/adloop/adloop/internal/ad"
)

// A section of the simulated news site writes about every pairing of its modifiers and its nouns.
type section struct{ modifiers, nouns []string }

var sections = func() (all []section) {
	for _, lists := range [][2]string{
		{"marathon trail mountain forest track winter", "races shoes routes workouts clubs coaches"},
		{"bread pasta vegetable chocolate cheese fruit", "recipes dishes desserts dinners snacks sauces"},
		{"island beach train ferry desert safari", "holidays journeys hotels resorts tours vacations"},
		{"laptop phone tablet camera software computer", "batteries screens apps chips keyboards gadgets"},
		{"pension mortgage stock tax bank insurance", "savings funds investments loans budgets accounts"},
		{"rose herb balcony cottage orchard greenhouse", "gardens plants seeds flowers bulbs shrubs"},
		{"jazz guitar piano opera folk orchestra", "concerts albums songs festivals bands singers"},
		{"kitchen bedroom bathroom attic hallway studio", "shelves lamps sofas carpets curtains cabinets"},
	} {
		all = append(all, section{strings.Fields(lists[0]), strings.Fields(lists[1])})
	}
	return all
}()

func (s section) phrase(rng *rand.Rand) string {
	return s.modifiers[rng.IntN(len(s.modifiers))] + " " + s.nouns[rng.IntN(len(s.nouns))]
}

// NewsArticle writes a short, harmless article about three of a section's topics. It returns the section too.
func NewsArticle(rng *rand.Rand) (page ad.Page, sectionNumber int) {
	sectionNumber = rng.IntN(len(sections))
	s := sections[sectionNumber]
	main, second, third := s.phrase(rng), s.phrase(rng), s.phrase(rng)
	return ad.Page{
		Title: "What to know about " + main,
		Text: fmt.Sprintf("There is much to be said for %[1]s. Those who are new to %[1]s often ask about %[2]s, and about %[3]s too.\n"+
			"It is best to begin with %[1]s, and then to think about %[2]s. With %[3]s, there is more to it.", main, second, third),
	}, sectionNumber
}
