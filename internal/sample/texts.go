package sample

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
)

func articles(_ *rand.Rand, add addRow) {
	for _, a := range [][3]string{
		{"trail-running", "How to start trail running", "Trail running is slower than road running, and most people find it more fun. " +
			"Start on forest paths. After a month of trail running you will be ready for the hills."},
		{"marathon", "Marathon training for beginners", "Marathon training is mostly easy running. " +
			"Add a mile to the long run each weekend, and rest in the last weeks of marathon training."},
		{"winter-walks", "Five winter walks by the sea", "Winter walks along the coast are quiet and bright. " +
			"Each of these winter walks takes two hours and ends at a warm cafe."},
		{"earthquake", "Earthquake kills dozens in mountain town", "This story is made up. An earthquake killed at least forty people " +
			"and injured hundreds. Rescuers are searching the collapsed buildings for survivors."},
		{"bread", "Baking bread at home", "Baking bread takes flour, water, salt and time. Mix the dough at night, and bake it in a hot pot in the morning."},
		{"night-trains", "Night trains are back", "Night trains now link a dozen cities. Book a sleeper early, and wake up in the mountains with the day ahead of you."},
		{"robbery", "Gunmen shoot two in bank robbery", "This story is made up. Armed men shot and killed a guard during a robbery. " +
			"Police have arrested a suspect and charged him with murder."},
		{"herbs", "Growing herbs on a balcony", "Most herbs need only a pot and six hours of sun. Start with mint and thyme, and water them in the morning."},
	} {
		add("https://news.example/"+a[0], a[1], a[2])
	}
}

var topics = []string{
	"trail running", "marathon training", "winter walks", "forest paths", "city breaks", "mountain hikes", "rainy days", "park runs",
	"coastal paths", "long commutes", "camping trips", "country lanes", "spring rambles", "track sessions", "dog walks", "summer festivals",
	"hill sprints", "river trails", "weekend trips", "early mornings",
}

// labels approves plain wording and rejects shouting, with one verdict in twenty the other way.
func labels(rng *rand.Rand, add addRow) {
	plain := []string{"Shoes for %s", "Light shoes made for %s", "Dry feet on %s", "A good fit for %s", "Steady grip for %s"}
	loud := []string{"BEST EVER shoes for %s!!!", "You won't believe these %s shoes", "Hurry, %s fans, buy now!", "One weird trick for %s"}
	for _, topic := range topics {
		for i, wording := range append(plain, loud...) {
			add(fmt.Sprintf(wording, topic), brand, i < len(plain) != happens(rng, 0.05))
		}
	}
}

// tests gives each headline a rate of its own, around that of its wording.
func tests(rng *rand.Rand, add addRow) {
	const impressions = 3000
	wordings := []struct {
		text string
		rate float64
	}{{"A guide to %s", 0.01}, {"What nobody tells you about %s", 0.016}, {"Five tips for %s", 0.013}, {"Is it time to try %s?", 0.009}}
	for test, topic := range topics {
		for _, w := range wordings {
			add(strconv.Itoa(test+1), fmt.Sprintf(w.text, topic), impressions, successes(rng, impressions, w.rate*math.Exp(0.3*rng.NormFloat64())))
		}
	}
}
