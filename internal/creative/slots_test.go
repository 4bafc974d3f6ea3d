package creative

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
)

var marathon = ad.Page{
	Title: "Marathon training in the mountains",
	Text: `Marathon training is easier on mountain paths than on asphalt. The coach plans long runs for the weekend.
A knee injury can end the season, so strength work matters. Runners in Norway carry a rain jacket and a head torch.
The hills build endurance, and the forest gives shade. Good shoes help. After marathon training, eat porridge.`,
}

func brief(anchors ...string) Brief {
	b := Brief{Brand: "Northwind", Article: marathon}
	for _, a := range anchors {
		b.Anchors = append(b.Anchors, ad.Anchor{Text: a, CTA: "Shop now", Layout: "card"})
	}
	return b
}

func write(t *testing.T, b Brief, n int) (texts []string) {
	t.Helper()
	drafts, err := SlotWriter{}.Write(t.Context(), b, n)
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range drafts {
		if err := b.Rules().Admit(d, b.Article); err != nil || slices.Contains(texts, d.Text) {
			t.Errorf("%q is repeated or %v", d.Text, err)
		}
		texts = append(texts, d.Text)
	}
	return texts
}

func TestBestPhrasesAreDealtToTheNearestAnchors(t *testing.T) {
	phrases := text.KeyPhrases(marathon.Title, marathon.Text, 3)
	want := []string{"Socks for " + phrases[0], "Ready for " + phrases[1] + "?", "Socks for " + phrases[2]}
	got := write(t, brief("Plain socks", "Socks for {topic|you}", "Ready for {topic|more}?"), 3)
	if !slices.Equal(got, want) || got[0] != "Socks for marathon training" {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPhrasesThatWillNotDoAreSkipped(t *testing.T) {
	for word, change := range map[string]func(*Brief){
		"marathon": func(b *Brief) { b.Avoid = []string{"Marathons"} },
		"mountain": func(b *Brief) { b.Safe = func(phrase string) bool { return !strings.Contains(phrase, "mountain") } },
		"training": func(b *Brief) { b.Anchors[0].Text = "Train in socks for {topic|you}" },
		"marathon training": func(b *Brief) {
			b.Anchors[0] = ad.Anchor{Text: "Socks for {topic|you}" + strings.Repeat("!", 45), Layout: "banner"}
		},
		"for marathon training": func(b *Brief) { b.Anchors[0].Text = "Socks for {topic|Marathon Training}" },
	} {
		b := brief("Socks for {topic|you}")
		has := func(s string) bool { return strings.Contains(s, word) }
		if before := write(t, b, 5); !slices.ContainsFunc(before, has) {
			t.Fatalf("%q lack %q to begin with", before, word)
		}
		change(&b)
		if after := write(t, b, 5); len(after) != 5 || slices.ContainsFunc(after, has) {
			t.Errorf("want five drafts without %q, got %q", word, after)
		}
	}
}

func TestKnownTextsMakeWayForNewOnes(t *testing.T) {
	b := brief("Socks for {topic|you}", "Ready for {topic|more}?", "Socks for {topic|all}")
	known := write(t, b, 5)
	b.Known = func(s string) bool { return slices.Contains(known, s) }
	if got := write(t, b, 5); len(got) != 5 || slices.ContainsFunc(got, b.Known) {
		t.Errorf("got %q after %q", got, known)
	}
	if got, phrases := write(t, b, 1000), text.KeyPhrases(marathon.Title, marathon.Text, 1000); len(got) <= len(phrases) {
		t.Errorf("only %d drafts from %d phrases and two distinct anchors", len(got), len(phrases))
	}
}

func TestNothingToWrite(t *testing.T) {
	b := brief("Socks for {topic|you}")
	unread := b
	unread.Article = ad.Page{}
	german := b
	german.Article = ad.Page{Title: "Laufen in den Bergen", Text: "Das Training ist auf den Wegen der Alpen leichter als auf der Straße."}
	if got := slices.Concat(write(t, b, 0), write(t, brief("Socks"), 5), write(t, unread, 5), write(t, german, 5)); len(got) > 0 {
		t.Errorf("got %q", got)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := (SlotWriter{}).Write(ctx, b, 5); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
}

func TestFillKeepsTheGrammar(t *testing.T) {
	for _, c := range []struct{ anchor, phrase, want string }{
		{"{topic|Running} starts here", "ice climbing", "Ice climbing starts here"},
		{"Go. “{topic|Running}” awaits", "élan", "Go. “Élan” awaits"},
		{"{topic|Phone} cases", "iPhone", "iPhone cases"},
		{"{topic|Tea}? We love { Topic | tea }.", "jam", "Jam? We love jam."},
		{"Plan a {topic|trip}", "island holiday", "Plan an island holiday"},
		{"An {topic|easy} guide", "garden", "A garden guide"},
		{"A {topic|short} guide", "opera", "An opera guide"},
		{"Vitamin A {topic|drops}", "oil", "Vitamin A oil"},
		{"Extra {topic|grip}", "energy", "Extra energy"},
		{"Plan a {topic|trip}", "islands", ""},
		{"Plan a {topic|trip} for June", "Alpine islands", ""},
		{"Plan a {topic|short} trip", "islands", "Plan an islands trip"},
		{"Plan a {topic|trip}", "dance class", "Plan a dance class"},
		{"Shoes for {topic|trails}", "running shoe", ""},
		{"Shoes for {topic|trails}", "trail", ""},
	} {
		if d, _ := fill(ad.Anchor{Text: c.anchor}, c.phrase); d.Text != c.want {
			t.Errorf("%q with %q gives %q, want %q", c.anchor, c.phrase, d.Text, c.want)
		}
	}
}

func TestArticleFollowsTheSound(t *testing.T) {
	for want, phrases := range map[string]string{
		"n": "apple,hour,honest review,heirloom,umbrella,uninsured car,urban farm,upgrade,MBA,NHS,HTML page,SUV,x-ray,onerous task,Easter egg",
		"":  "house,university,European trip,one-pot meal,user guide,utility,ukulele,UK tour,NASA probe,BBC show,U-turn,year,uranium mine",
	} {
		for phrase := range strings.SplitSeq(phrases, ",") {
			if got := articleEnding(phrase); got != want {
				t.Errorf("got a%s %s", got, phrase)
			}
		}
	}
}

func BenchmarkSlotWriter(b *testing.B) {
	in := brief("Socks for {topic|you}", "Ready for {topic|more}?")
	in.Article.Text = strings.Repeat(marathon.Text+"\n", 15)
	for b.Loop() {
		if drafts, _ := (SlotWriter{}).Write(b.Context(), in, 5); len(drafts) != 5 {
			b.Fatal(drafts)
		}
	}
}
