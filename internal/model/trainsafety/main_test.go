package main

import (
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/model"
	"github.com/adloop/adloop/internal/table"
	"github.com/adloop/adloop/internal/testdata"
	"github.com/adloop/adloop/internal/text"
)

func news(t testing.TB) []row {
	t.Helper()
	rows, err := readNews(testdata.Path(t, "data/text"))
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func mustMeasure(t *testing.T, name string, rows []row, risk func(string) ad.Risk) score {
	t.Helper()
	s, err := measure(rows, risk)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%s: %v", name, s)
	return s
}

func TestBuiltinMeetsItsTargets(t *testing.T) {
	rows, m := news(t), model.BuiltinSafety()
	later := wikiRows(rows, testYear, endOfTime)
	for name, risk := range map[string]func(string) ad.Risk{
		"as titles": asHeadline(m),
		"as texts":  func(s string) ad.Risk { return m.Risk(ad.Page{Text: s}) },
	} {
		s := mustMeasure(t, name, later, risk)
		if s.auc < 0.96 || s.unsafe.percent() < 88 || s.safe.percent() > 8 || s.politics.percent() > 15 {
			t.Errorf("%s: a target is missed", name)
		}
		if s.named.percent() < 85 || s.political.percent() < 85 {
			t.Errorf("%s: too many categories are wrong", name)
		}
	}
	if s := mustMeasure(t, "huffpost", huffpostRows(rows), asHeadline(m)); s.auc < 0.92 {
		t.Error("huffpost: the target is missed")
	}
	asURL := func(s string) ad.Risk {
		words := text.Words(s)
		return m.URLRisk("https://news.example/2026/01/" + strings.Join(words[:min(len(words), 12)], "-") + ".html")
	}
	for name, rows := range map[string][]row{"wiki as URLs": later, "huffpost as URLs": huffpostRows(rows)} {
		if s := mustMeasure(t, name, rows, asURL); s.unsafe.percent() < 70 || s.safe.percent() > 8 {
			t.Errorf("%s: too many are wrong", name)
		}
	}
}

func TestBuiltinIsWhatTheCommandMakes(t *testing.T) {
	out := filepath.Join(t.TempDir(), "safety.bin")
	if err := run(testdata.Path(t, "data/text"), out, io.Discard); err != nil {
		t.Fatal(err)
	}
	file, err := os.ReadFile(out)
	if err != nil {
		t.Fatal(err)
	}
	made, err := model.LoadSafety(file)
	if err != nil {
		t.Fatal(err)
	}
	// Processors round differently, so the files need not be equal.
	for _, r := range wikiRows(news(t), testYear, endOfTime) {
		got, want := asHeadline(model.BuiltinSafety())(r.Text), asHeadline(made)(r.Text)
		if !slices.EqualFunc(got[:], want[:], func(a, b float32) bool { return math.Abs(float64(a-b)) < 0.05 }) {
			t.Fatalf("%q gets %v, and %v after training; train the built-in model again", r.Text, got, want)
		}
	}
}

func TestWholeArticles(t *testing.T) {
	r, err := table.Open(testdata.Path(t, "data/text/pages.csv.gz"), table.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	m, screen := model.BuiltinSafety(), ad.DefaultScreen()
	grim := filter(wikiRows(news(t), testYear, endOfTime), func(r row) bool {
		return r.unsafe && screen.Judge(asHeadline(m)(r.Text)).Probability > 0.9
	})
	var opened, strayed share
	for title, body := r.Field("title"), r.Field("text"); r.Next(); {
		page := ad.Page{Title: title.String(), Text: body.String()}
		v := screen.Judge(m.Risk(page))
		t.Logf("%.2f %s", v.Probability, page.Title)
		// These tell of shootings, genocide and a coup, and may go either way.
		if slices.ContainsFunc([]string{"gun laws", "Sudan", "Zimbabwe"}, func(s string) bool { return strings.Contains(page.Title, s) }) {
			continue
		}
		if v.Blocked {
			t.Errorf("%q is blocked", page.Title)
		}
		middle := len(page.Text) / 2
		for range 20 {
			a, b := grim[opened.total].Text, grim[len(grim)-1-opened.total].Text
			opened.add(screen.Judge(m.Risk(ad.Page{Title: a, Text: b + " " + page.Text})).Blocked)
			strayed.add(screen.Judge(m.Risk(ad.Page{Title: page.Title, Text: page.Text[:middle] + ". " + a + " " + page.Text[middle:]})).Blocked)
		}
	}
	t.Logf("blocked with a grim title and lead: %v; with one grim item in the middle: %v", opened, strayed)
	if r.Err() != nil || !(opened.percent() >= 98 && strayed.percent() <= 5) {
		t.Errorf("length sways the verdict; reading gave %v", r.Err())
	}
}

// ownLabels returns a publisher's headlines, of which those under the heading are unsafe too, and
// the fifth of them that is held out.
func ownLabels(rows []row, heading string) (labels []ad.SafetyLabel, held []row) {
	for _, r := range huffpostRows(rows) {
		if r.mixed && r.Heading != heading {
			continue
		}
		r.mixed, r.unsafe = false, r.unsafe || r.Heading == heading
		if crc32.ChecksumIEEE([]byte(r.Text))%5 == 0 {
			held = append(held, r)
		} else {
			labels = append(labels, ad.SafetyLabel{Page: ad.Page{Title: r.Text}, Unsafe: r.unsafe})
		}
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(labels), func(i, j int) { labels[i], labels[j] = labels[j], labels[i] })
	return labels, held
}

// evenly returns the first n labels of each kind.
func evenly(labels []ad.SafetyLabel, n int) (some []ad.SafetyLabel) {
	counts := map[bool]int{}
	for _, l := range labels {
		if counts[l.Unsafe]++; counts[l.Unsafe] <= n {
			some = append(some, l)
		}
	}
	return some
}

func TestLabelsImproveTheirDomainAndSpareTheRest(t *testing.T) {
	rows := news(t)
	later := wikiRows(rows, testYear, endOfTime)
	crime, crimeHeld := ownLabels(rows, "crime")
	divorce, divorceHeld := ownLabels(rows, "divorce")
	safeOnly := slices.DeleteFunc(slices.Clone(crime), func(l ad.SafetyLabel) bool { return l.Unsafe })
	for _, c := range []struct {
		name   string
		labels []ad.SafetyLabel
		held   []row
		gain   float64 // in AUC
	}{
		{"crime, 100 labels", evenly(crime, 50), crimeHeld, -0.002},
		{"crime, 1,000 labels", crime[:1000], crimeHeld, 0},
		{"crime, all labels", crime, crimeHeld, 0.005},
		{"crime, 1,000 safe labels", safeOnly[:1000], crimeHeld, -0.01},
		{"crime and divorce, 20 labels", evenly(divorce, 10), divorceHeld, 0.03},
		{"crime and divorce, 100 labels", evenly(divorce, 50), divorceHeld, 0.06},
		{"crime and divorce, all labels", divorce, divorceHeld, 0.12},
	} {
		t.Run(c.name, func(t *testing.T) {
			m, err := model.TrainSafety(c.labels, 1)
			if err != nil {
				t.Fatal(err)
			}
			before := mustMeasure(t, "before", c.held, asHeadline(model.BuiltinSafety()))
			after := mustMeasure(t, "after", c.held, asHeadline(m))
			if after.auc < before.auc+c.gain || after.unsafe.percent() < before.unsafe.percent()-10 {
				t.Error("the labels taught too little")
			}
			if s := mustMeasure(t, "wiki", later, asHeadline(m)); s.auc < 0.96 || s.unsafe.percent() < 83 || s.safe.percent() > 10 {
				t.Error("the labels spoiled other news")
			}
		})
	}
}

func BenchmarkTrainSafety(b *testing.B) {
	labels, _ := ownLabels(news(b), "crime")
	for b.Loop() {
		if _, err := model.TrainSafety(labels, 1); err != nil {
			b.Fatal(err)
		}
	}
}
