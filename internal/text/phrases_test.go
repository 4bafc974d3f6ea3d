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
		{"Jazz festival returns to Montreal", "Organisers expect crowds as forty bands play.", "jazz festival", "returns forty play"},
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
		if IsEnglish(p.body) && len(phrases) != 5 {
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
