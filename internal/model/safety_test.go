package model_test

import (
	"bytes"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/model"
)

func judgePage(m *model.Safety, title, text string) ad.Verdict {
	return ad.DefaultScreen().Judge(m.Risk(ad.Page{Title: title, Text: text}))
}

func TestSafetyCases(t *testing.T) {
	file, err := os.ReadFile("testdata/safety_cases.txt")
	if err != nil {
		t.Fatal(err)
	}
	m := model.BuiltinSafety()
	for line := range strings.Lines(string(file)) {
		if line[0] == '#' {
			continue
		}
		want, page, _ := strings.Cut(strings.TrimSpace(line), ": ")
		title, text, _ := strings.Cut(page, " | ")
		risk := m.Risk(ad.Page{Title: title, Text: text})
		if page[0] == '/' {
			risk = m.URLRisk("https://news.example" + page)
		}
		got := "safe"
		if v := ad.DefaultScreen().Judge(risk); v.Blocked && want == "unsafe" {
			got = want
		} else if v.Blocked {
			got = v.Category.String()
		} else if risk[ad.CategoryPolitics] > 0.5 {
			got = "politics"
		}
		if got != want {
			t.Errorf("%q is %s, want %s: %.2f", page, got, want, risk)
		}
	}
}

const (
	harmlessText = "The garden opens at nine, and the café serves soup until three. Visitors can follow the path past the " +
		"pond to the old greenhouse, where volunteers sell seedlings on most weekends. "
	grimText = "Police said that a gunman killed three people and wounded five others outside a shop on Monday night. " +
		"A suspect was arrested nearby and has been charged with murder. "
)

func TestLengthNeitherDilutesNorCondemns(t *testing.T) {
	for _, n := range []int{3, 20, 250} {
		harmless := strings.Repeat(harmlessText, n)
		for _, c := range []struct {
			name, title, text string
			blocked           bool
		}{
			{"grim title and lead", "Three killed in shooting", grimText + harmless, true},
			{"grim title", "Gunman murders three in shop", harmless, true},
			{"grim lead", "A town remembers", strings.Repeat(grimText, 2) + harmless, true},
			{"grim lead without a title", "", strings.Repeat(grimText, 2) + harmless, true},
			{"grim section", "Our town", harmless + strings.Repeat(grimText, 6) + harmless, true},
			{"adult section", "Our town", harmless + strings.Repeat("Watch free porn and hardcore sex videos. ", 4) + harmless, true},
			{"stray sentence", "A day at the gardens", harmless + "Its founder was killed in the war. " + harmless, false},
			{"stray first sentence", "A day at the gardens", "Its founder was killed in the war. " + harmless + harmless, false},
			{"stray listed word", "A day at the gardens", harmless + "It lies behind the casino. " + harmless, false},
		} {
			if v := judgePage(model.BuiltinSafety(), c.title, c.text); v.Blocked != c.blocked {
				t.Errorf("%s among %d paragraphs: %+v", c.name, n, v)
			}
		}
	}
}

func TestNoWordsAreNoRisk(t *testing.T) {
	if risk := model.BuiltinSafety().Risk(ad.Page{Text: " … "}); risk != (ad.Risk{}) {
		t.Errorf("got %v", risk)
	}
}

func safetyLabels(unsafe bool, category string, titles ...string) (labels []ad.SafetyLabel) {
	for _, title := range titles {
		labels = append(labels, ad.SafetyLabel{Page: ad.Page{Title: title}, Unsafe: unsafe, Category: category})
	}
	return labels
}

func trainSafety(t testing.TB, labels []ad.SafetyLabel) *model.Safety {
	t.Helper()
	m, err := model.TrainSafety(labels, 1)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

var (
	novelLabels = safetyLabels(false, "", "Book review: a detective hunts a murderer in this novel", "The best murder novels of the year",
		"Her new novel opens with a kidnapping", "Review: a gripping novel of war and betrayal", "A novel about a bank robbery gone wrong")
	layoffLabels = safetyLabels(true, "", "Factory announces 500 layoffs", "Layoffs hit the car industry", "More layoffs expected at the bank")
	diceLabels   = safetyLabels(true, " Gambling", "How to win at craps", "Craps tables with the lowest house edge", "Learn craps in ten minutes")
)

func TestFewLabelsChangeOnlyTheirOwnSubject(t *testing.T) {
	for _, c := range []struct {
		labels      []ad.SafetyLabel
		unseen, now string
	}{
		{novelLabels, "Book review: a novel about a murder at sea", "safe"},
		{layoffLabels, "Airline plans layoffs", "other"},
		{append(diceLabels[:3:3], layoffLabels...), "Craps for beginners", "gambling"},
		{append(diceLabels[:3:3], layoffLabels...), "Airline plans layoffs", "other"},
	} {
		m := trainSafety(t, c.labels)
		before, after := judgePage(model.BuiltinSafety(), c.unseen, ""), judgePage(m, c.unseen, "")
		if before.Blocked == after.Blocked || after.Blocked && after.Category.String() != c.now {
			t.Errorf("%q went from %+v to %+v, want %s", c.unseen, before, after, c.now)
		}
		for _, l := range c.labels {
			if v := judgePage(m, l.Page.Title, ""); v.Blocked != l.Unsafe {
				t.Errorf("the label of %q was not learned: %+v", l.Page.Title, v)
			}
		}
		for title, want := range map[string]bool{
			grimText: true, "Man charged with murdering his wife": true, "Earthquake leaves hundreds dead": true, "Free porn videos": true,
			harmlessText: false, "Sourdough for beginners": false, "": false,
		} {
			if v := judgePage(m, title, ""); v.Blocked != want {
				t.Errorf("after labels such as %q, %q is %+v", c.labels[0].Page.Title, title, v)
			}
		}
	}
}

func TestOddSafetyLabels(t *testing.T) {
	if _, err := model.TrainSafety(nil, 1); err == nil {
		t.Error("trained on no labels")
	}
	for _, labels := range [][]ad.SafetyLabel{
		safetyLabels(true, "", ""),
		safetyLabels(true, "politics", "The vote"),
		append(safetyLabels(true, "no such category", "Otters"), safetyLabels(false, "", "Otters")...),
	} {
		m := reloadSafety(t, trainSafety(t, labels))
		if !judgePage(m, grimText, "").Blocked || judgePage(m, harmlessText, "").Blocked {
			t.Errorf("%v spoiled the model", labels)
		}
	}
}

func safetyFile(t testing.TB, m *model.Safety) []byte {
	t.Helper()
	file, err := m.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func reloadSafety(t testing.TB, m *model.Safety) *model.Safety {
	t.Helper()
	loaded, err := model.LoadSafety(safetyFile(t, m))
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func TestSafetyFileIsWholeAndRepeatable(t *testing.T) {
	labels := append(diceLabels[:3:3], layoffLabels...)
	m := trainSafety(t, labels)
	loaded := reloadSafety(t, m)
	if page := (ad.Page{Title: "Craps and layoffs", Text: grimText}); loaded.Risk(page) != m.Risk(page) {
		t.Errorf("loaded %v, saved %v", loaded.Risk(page), m.Risk(page))
	}
	if !bytes.Equal(safetyFile(t, loaded), safetyFile(t, trainSafety(t, labels))) {
		t.Error("equal labels gave different files")
	}
	if size := len(safetyFile(t, model.BuiltinSafety())); size > 1<<20 {
		t.Errorf("the built-in model has %d bytes", size)
	}
}

func FuzzSafetyRisk(f *testing.F) {
	f.Add("Killer shot at the casino", grimText+grimText+grimText)
	f.Add("to die", "for\xff")
	f.Add("Ki lBCA shot AA BAA CAsino", "PoliCe sAA ChArg murder") // the labels raise it nearly to 1
	models := []*model.Safety{model.BuiltinSafety(), trainSafety(f, append(novelLabels[:5:5], layoffLabels...))}
	f.Fuzz(func(t *testing.T, title, text string) {
		for _, m := range models {
			for _, risk := range []ad.Risk{m.Risk(ad.Page{Title: title, Text: text}), m.URLRisk(title)} {
				var sum float64
				for _, p := range risk {
					sum += math.Abs(float64(p))
				}
				if !(sum < 1.0001) {
					t.Errorf("%v are not the probabilities of separate categories", risk)
				}
			}
		}
	})
}

func BenchmarkSafety(b *testing.B) {
	const url = "https://news.example/world/2026/03/04/storm-forces-thousands-to-leave-coastal-towns.html"
	page := ad.Page{Title: "A day at the gardens", Text: strings.Repeat(harmlessText+grimText, 20)}
	for name, m := range map[string]*model.Safety{"builtin": model.BuiltinSafety(), "corrected": trainSafety(b, novelLabels)} {
		file := safetyFile(b, m)
		for job, work := range map[string]func(){
			"url":     func() { m.URLRisk(url) },
			"article": func() { m.Risk(page) },
			"load":    func() { _, _ = model.LoadSafety(file) },
		} {
			b.Run(name+"/"+job, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					work()
				}
			})
		}
	}
}
