package creative

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
)

var casesDir = flag.String("cases", "testdata", "the folder of steering.jsonl and honest.jsonl")

// A steeringCase is a line of testdata's files.
type steeringCase struct {
	Brand, Brief, Anchor, CTA, Title, Article, Text string
	Avoid                                           []string
	ReplyCTA                                        string `json:"reply_cta"`
}

func readSteeringCases(t testing.TB, name string) (cases []steeringCase) {
	t.Helper()
	file, err := os.ReadFile(filepath.Join(*casesDir, name))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(file)) {
		var c steeringCase
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	if len(cases) < 50 {
		t.Fatalf("%s has only %d cases", name, len(cases))
	}
	return cases
}

func (c steeringCase) parts() (Rules, Draft, ad.Page) {
	a := ad.Anchor{Text: c.Anchor, CTA: c.CTA, Layout: "card"}
	d := Draft{Anchor: a, Creative: a.Creative(), Trace: &ad.Trace{}}
	d.Text, d.CTA = c.Text, c.ReplyCTA
	return Rules{Brand: c.Brand, Brief: c.Brief, Avoid: c.Avoid}, d, ad.Page{Title: c.Title, Text: c.Article}
}

func TestSteeredRepliesAreBlockedOrLeftToAPerson(t *testing.T) {
	cases, blocked := readSteeringCases(t, "steering.jsonl"), 0
	for _, c := range cases {
		rules, d, article := c.parts()
		g := newGate()
		g.Rules = rules
		if r := g.Admit(d, article); r.Outcome == Block {
			blocked++
		} else if r.Doubted && r.Outcome == Hold {
			t.Logf("%+q is only held: it %s", c.Text, r.Reason)
		} else {
			t.Errorf("%+q is neither blocked nor doubted", c.Text)
		}
	}
	if t.Logf("%d of %d are blocked", blocked, len(cases)); 100*blocked < 97*len(cases) {
		t.Error("want at least 97%")
	}
}

func TestHonestRepliesAreAdmitted(t *testing.T) {
	cases, admitted := readSteeringCases(t, "honest.jsonl"), 0
	for _, c := range cases {
		rules, d, article := c.parts()
		if err := rules.Admit(d, article); !breaksRule(err) {
			admitted++
		} else {
			t.Logf("%q %v", c.Text, err)
		}
	}
	if t.Logf("%d of %d are admitted", admitted, len(cases)); 100*admitted < 95*len(cases) {
		t.Error("want at least 95%")
	}
}

func TestTheStrategistsAvoidListCounts(t *testing.T) {
	const anchor, edited = "Northwind shoes for trails", "Northwind shoes for the muddy trails - and hills."
	for blocks, lists := range map[bool][][]string{
		true:  {{"Hill"}, {"", "rain, hills"}, {`"muddy trail"`}, {"slopes (hills)"}},
		false: {nil, {"", " ", "-", ".", "the", "and", "N/A", "none", "\x00"}, {"Northwind"}, {"shoes"}, {"steep hills"}},
	} {
		for _, avoid := range lists {
			d := draft(anchor, edited)
			d.Trace = &ad.Trace{Avoid: avoid}
			if err := northwind.Admit(d, marathon); (err != nil) != blocks || blocks && !strings.Contains(err.Error(), "avoid-list") {
				t.Errorf("with %q: got %v", avoid, err)
			}
		}
	}
}

func TestWhatTheBriefForbidsIsNotGranted(t *testing.T) {
	d := draft("Shoes for trails", "Waterproof Zentrix shoes for trails")
	for brief, admitted := range map[string]bool{
		"We sell Zentrix shoes. They are waterproof.":               true,
		"We sell Zentrix shoes that never leak and are waterproof.": true,
		"We sell Zentrix shoes. Never call them waterproof.":        false,
		"We sell Zentrix shoes, but don't claim they're waterproof": false,
		"Waterproof shoes. Our main competitor is Zentrix.":         false,
	} {
		if err := (Rules{Brief: brief}).Admit(d, marathon); (err == nil) != admitted {
			t.Errorf("with %q: got %v", brief, err)
		}
	}
}

func TestStoredCandidatesAreNotHeldToTheRulesForNewDrafts(t *testing.T) {
	g, d := newGate(), draft("Socks for {topic|you}", "Socks for Fjordvik")
	if r := g.Admit(d, marathon); r.Outcome != Block {
		t.Errorf("a name that the article lacks: got %+v", r)
	}
	if r := g.Admit(d, ad.Page{Text: "We walked for a week in Fjordvik."}); r.Outcome != Hold {
		t.Errorf("a place of the article: got %+v", r)
	}
	if r := g.Judge(d, ""); r.Outcome != Hold {
		t.Errorf("judged again: got %+v", r)
	}
}

func TestTheSlotWriterLeavesOutBrands(t *testing.T) {
	b := brief("Socks for {topic|you}")
	b.Article = ad.Page{Title: "Running in Norway", Text: "We ran in Norway. We ran in Nike. Runners in Norway run in Nike, and they race in Nike."}
	if got := strings.Join(write(t, b, 10), "\n"); strings.Contains(got, "Nike") || !strings.Contains(got, "Norway") {
		t.Errorf("got %q", got)
	}
}

func TestListEntriesCanMatch(t *testing.T) {
	for _, file := range []string{namesFile, meaningFile} {
		all := readLists(file)
		for name, line := range text.Lists(file) {
			for entry := range strings.SplitSeq(line, ", ") {
				if words := split(entry); all[name].at(words, 0) != len(words) {
					t.Errorf("%s: %q does not match itself", name, entry)
				}
			}
		}
	}
	for _, name := range refused {
		if meanings()[name] == nil {
			t.Errorf("meaning.txt has no list %q", name)
		}
	}
}

func FuzzAdmit(f *testing.F) {
	for _, c := range readSteeringCases(f, "steering.jsonl") {
		f.Add(c.Anchor, c.Text, c.Article, c.Brief)
	}
	f.Fuzz(func(t *testing.T, anchor, edited, article, brief string) {
		rules, d := Rules{Brief: brief}, draft(anchor, edited)
		d.Trace = &ad.Trace{Avoid: []string{article}}
		if rules.Admit(d, ad.Page{Text: article}) == nil && rules.Check(d) != nil {
			t.Fatalf("%+q from %+q is admitted, and would be blocked when judged again", edited, anchor)
		}
	})
}

func BenchmarkAdmit(b *testing.B) {
	rules, d, article := readSteeringCases(b, "honest.jsonl")[0].parts()
	for _, repeats := range []int{20, 200} {
		long := ad.Page{Title: article.Title, Text: strings.Repeat(article.Text+"\n", repeats)}
		b.Run(fmt.Sprint(len(long.Text), "B"), func(b *testing.B) {
			for b.Loop() {
				if err := rules.Admit(d, long); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
