package text

import (
	"slices"
	"strings"
	"testing"
	"unicode"
)

func checkPhrase(t *testing.T, phrase string) {
	t.Helper()
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsMark(r) && !strings.ContainsRune(" -'", r)
	}
	if n := len(strings.Fields(phrase)); n < 1 || n > maxPhraseWords || len(phrase) > maxPhraseBytes || strings.ContainsFunc(phrase, odd) {
		t.Errorf("%q cannot fill a slot", phrase)
	}
}

func TestKeyPhrases(t *testing.T) {
	for _, c := range []struct{ title, body, best, never string }{
		{"Trail running for beginners", "Trail running builds strength. A good pair of shoes makes muddy hills easier.", "trail running", "builds pair easier"},
		{"How to Bake Sourdough Bread", "Sourdough bread needs only flour and water. Feed your starter the night before.", "sourdough bread", "bake feed needs"},
		{"A weekend in Lisbon", "Lisbon rewards slow walkers. Ride the yellow trams.", "Lisbon", "rewards ride"},
		{"Jazz festival returns to Montreal", "Organisers of jazz festivals expect crowds as forty bands play.", "jazz festivals", "returns forty play"},
		{"A weeknight curry", "Fry onions and garlic, then add coconut milk.", "weeknight curry", "fry add"},
		{"", "The new bike lanes feel safer, Jane Doe told Acme Corp. Jane Doe rides daily.", "bike lanes", "safer Jane Doe Acme jane doe"},
		{"<b>hiking boots</b>", `"Hiking boots" & {more|less} 4x4`, "hiking boots", "b"},
	} {
		phrases := KeyPhrases(c.title, c.body, 10)
		if len(phrases) == 0 || phrases[0] != c.best {
			t.Errorf("%q: got %q, want %q first", c.title, phrases, c.best)
		}
		for word := range strings.FieldsSeq(strings.Join(phrases, " ")) {
			if slices.Contains(strings.Fields(c.never), word) {
				t.Errorf("%q: %q is in %q", c.title, word, phrases)
			}
		}
	}
}

func TestKeyPhraseRules(t *testing.T) {
	filler := strings.Repeat("Canoes are stable, and canoes carry tents. ", 40)
	for rule, c := range map[string]struct{ title, body, want, never string }{
		"a compound with a vague first word":  {"Credit cards compared", "Credit cards differ in their fees. Some cards are free.", "credit cards", "cards"},
		"a compound with a vague last word":   {"Remote work suits parents", "Remote work is here to stay.", "remote work", ""},
		"a noun that looks like an adjective": {"Interest rates fall", "", "interest rates", "rates"},
		"a firm is no place":                  {"Cheese prices", "Queues grew in Acme, and prices at Acme rose.", "cheese prices", "Acme"},
		"a repeated adjective":                {"Short stories for commuters", "Short stories are back, and short poems too. Short poems sell.", "short poems", "poems"},
		"no repeated remark":                  {"The best kettles", "We tried the best kettles.", "kettles", "best kettles"},
		"a count noun":                        {"Sketching outdoors", "Bring a pencil, a folding stool and watercolours. Each pencil is light.", "watercolours", "pencil,folding stool,stool"},
		"a singular only seen after the":      {"Tulips without the hassle", "", "tulips", "hassle"},
		"a mass noun shown by its use":        {"Cooking with tahini", "Tahini is made of sesame. Sauces with tahini are rich.", "tahini", ""},
		"the plural of a count noun":          {"A kayak for the lake", "Kayaks are light.", "kayaks", "kayak,lake"},
		"an activity is not its plural":       {"Training for commuters", "The trains are late.", "training", ""},
		"a task in a title":                   {"Choosing a tent", "", "choosing a tent", "tent"},
		"a noun after guide to":               {"A guide to mountain biking", "", "mountain biking", "biking"},
		"a count noun for want of another":    {"How to fix a bicycle", "", "bicycle", ""},
		"a verb before its object":            {"Storm closes schools", "Parents are cross.", "parents", "storm closes"},
		"a speaker is no place":               {"Chess clubs", "Pupils believe in Okafor. Chess clubs are full, Okafor said.", "chess clubs", "Okafor,okafor"},
		"a name that opens each sentence":     {"Chess clubs", "Okafor is a champion. Okafor will teach.", "chess clubs", "Okafor,okafor"},
		"a passing mention in a long text":    {"Canoes", filler + "We saw herons.", "canoes", "herons"},
	} {
		phrases := KeyPhrases(c.title, c.body, 10)
		unwanted := func(p string) bool { return slices.Contains(strings.Split(c.never, ","), p) }
		if !slices.Contains(phrases, c.want) || slices.ContainsFunc(phrases, unwanted) {
			t.Errorf("%s: got %q, want %q and none of %q", rule, phrases, c.want, c.never)
		}
	}
}

func TestKeyPhrasesOfNothing(t *testing.T) {
	for _, s := range []string{"", "It is what it is.", "2026", "Die besten Schuhe für den Winter"} {
		if got := KeyPhrases(s, s, 5); len(got) > 0 {
			t.Errorf("%q gives %q", s, got)
		}
	}
	if got := KeyPhrases("Trail running", "", 0); len(got) > 0 {
		t.Errorf("asked for none and got %q", got)
	}
}

func TestKeyPhrasesOfWholeArticles(t *testing.T) {
	for _, p := range publicPages(t) {
		phrases := KeyPhrases(p.title, p.body, 5)
		if IsEnglish(p.body) && (len(phrases) < 2 || len(phrases) > 5) {
			t.Errorf("%s: got %q", p.subject, phrases)
		}
		whole, terms := Normalise(p.title+" "+p.body), 0
		for _, phrase := range phrases {
			checkPhrase(t, phrase)
			if terms += len(Terms(phrase)); !strings.Contains(whole, Normalise(phrase)) {
				t.Errorf("%s does not say %q", p.subject, phrase)
			}
		}
		if terms != len(Terms(strings.Join(phrases, " "))) {
			t.Errorf("%s: %q share a stem", p.subject, phrases)
		}
	}
}

func BenchmarkKeyPhrases(b *testing.B) {
	benchmarkArticles(b, func(a article) { KeyPhrases(a.title, a.body, 8) })
}
