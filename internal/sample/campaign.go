package sample

import (
	"math/rand/v2"
	"strconv"
	"strings"
)

const (
	campaignID = "shoes"
	brand      = "Northwind"
	placement  = "sample" // so that the campaigns, once imported, reach no real page
	users      = 1500
)

// shoeAds are the campaign's anchors. Each segment has another favourite.
var shoeAds = []struct {
	id, text string
	rates    [len(segmentNames)]float64
}{
	{"a", "Shoes for {topic|every trail}", [...]float64{0.03, 0.06, 0.02}},
	{"b", "Light shoes that last", [...]float64{0.08, 0.03, 0.03}},
	{"c", "Dry feet, whatever the weather", [...]float64{0.02, 0.04, 0.05}},
}

var withoutSlot = strings.NewReplacer("{topic|", "", "}", "")

var segmentNames = [...]string{"runners", "hikers", "walkers"}

func userID(user int) string { return "u" + strconv.Itoa(user+1) }

func segmentOf(user int) int { return user % len(segmentNames) }

func campaigns(_ *rand.Rand, add addRow) {
	for _, a := range shoeAds {
		add(campaignID, brand, "https://shop.example/shoes", a.id, a.text, "Shop now", placement)
	}
	add("newsletter", "Example News", "https://news.example/newsletter", "a", "The week's best stories, by mail", "Subscribe", placement)
}

func segments(_ *rand.Rand, add addRow) {
	for user := range users {
		add(userID(user), segmentNames[segmentOf(user)])
	}
}

func summary(rng *rand.Rand, add addRow) {
	for user := range users {
		for _, a := range shoeAds {
			displays := 1 + rng.IntN(5)
			add(userID(user), a.id, displays, successes(rng, displays, a.rates[segmentOf(user)]))
		}
	}
}

func successes(rng *rand.Rand, trials int, chance float64) (n int) {
	for range trials {
		n += int(oneIf(happens(rng, chance)))
	}
	return n
}

// A showing is one ad, drawn evenly, before one user.
type showing struct {
	user, ad int
	clicked  bool
}

var evenChance = 1 / float64(len(shoeAds))

func show(rng *rand.Rand) showing {
	user, ad := rng.IntN(users), rng.IntN(len(shoeAds))
	return showing{user, ad, happens(rng, shoeAds[ad].rates[segmentOf(user)])}
}

func decisions(rng *rand.Rand, add addRow) {
	const rows = 6000
	for i := range rows {
		s := show(rng)
		bought := s.clicked && happens(rng, 0.4)
		add(evenly(i, rows), campaignID, brand, shoeAds[s.ad].id, withoutSlot.Replace(shoeAds[s.ad].text), evenChance,
			userID(s.user), segmentNames[segmentOf(s.user)], s.clicked, bought, orderValue(rng, bought))
	}
}

// policyLog's target shows each segment its favourite.
func policyLog(rng *rand.Rand, add addRow) {
	favourites := [len(segmentNames)]string{"b", "a", "c"}
	for range 20_000 {
		s := show(rng)
		add(segmentNames[segmentOf(s.user)], shoeAds[s.ad].id, evenChance, favourites[segmentOf(s.user)], s.clicked)
	}
}

func touches(rng *rand.Rand, add addRow) {
	for i := range users {
		add(userID(rng.IntN(users)), evenly(i, users), pick(rng, "email", "search"))
	}
}

// clicks has an ad for each section, which does best there. Phones, high positions and the young click more.
func clicks(rng *rand.Rand, add addRow) {
	const rows = 30_000
	ads, sections := []string{"shoes", "pans", "flights", "savings"}, []string{"sport", "food", "travel", "money"}
	for i := range rows {
		ad, section, device := rng.IntN(len(ads)), rng.IntN(len(sections)), pick(rng, "desktop", "mobile", "mobile", "tablet")
		position, age := 1+rng.IntN(4), 18+rng.IntN(60)
		logOdds := -2.6 + 1.5*oneIf(ad == section) - 0.3*float64(section) + 0.5*oneIf(device == "mobile") - 0.3*float64(position) + 0.6*oneIf(age < 35)
		add(strconv.Itoa(i+1), evenly(i, rows), ads[ad], sections[section], device, position, age, happens(rng, logistic(logOdds)))
	}
}
