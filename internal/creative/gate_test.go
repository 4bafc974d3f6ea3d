package creative

import (
	"fmt"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/model"
)

func newGate() Gate {
	return Gate{Rules: Rules{Brand: "Northwind"}, Screen: ad.DefaultScreen(), Safety: model.BuiltinSafety()}
}

// trustedGate has a reviewer who approves socks for hiking and rejects socks for sitting.
func trustedGate(t testing.TB) Gate {
	t.Helper()
	labels := make([]ad.Feedback, 600)
	for i := range labels {
		labels[i] = ad.Feedback{
			Text:  fmt.Sprintf("Socks for %s in %c%c", []string{"hiking", "sitting"}[i%2], 'a'+i%26, 'a'+i/26),
			Brand: "Northwind", Article: "A weekend away", Approved: i%2 == 0,
		}
	}
	g := newGate()
	var err error
	if g.Quality, err = model.TrainQuality(labels[:200], 1); err != nil {
		t.Fatal(err)
	}
	if found := g.Quality.Certify(labels[200:]); found.Passed == 0 {
		t.Fatalf("not certified: %+v", found)
	}
	return g
}

func TestGateScreensWhatTheEditAdds(t *testing.T) {
	const (
		shoes  = "Light, comfortable running shoes in lovely colours, made with care for {topic|you}"
		alarms = "Alarms that stop burglars and thieves, for {topic|you}"
		cover  = "Insurance against fire, flood and storm damage for {topic|you}"
	)
	g := newGate()
	if !g.verdict(alarms).Blocked || !g.verdict(cover).Blocked {
		t.Fatal("the anchors should read as unsafe")
	}
	for _, anchor := range []string{shoes, alarms, cover} {
		for want, topics := range map[Outcome][]string{
			Hold:  {"gardening", "small flats", "family holidays", "photo shoots"},
			Block: {"murder", "earthquake victims", "porn", "terror attacks"},
		} {
			for _, topic := range topics {
				d := draft(anchor, ad.Anchor{Text: anchor}.Fill(topic))
				if r := g.Judge(d, ""); r.Outcome != want || want == Block && !strings.Contains(r.Reason, "unsafe") {
					t.Errorf("%q: got %+v, want %v", d.Text, r, want)
				}
				if g.Safe(topic) != (want == Hold) {
					t.Errorf("Safe(%q) is %v", topic, g.Safe(topic))
				}
			}
		}
	}
}

func TestAnEditThatTipsItsAnchorOverIsHeld(t *testing.T) {
	g, d := trustedGate(t), draft("Socks that police wear for {topic|hiking}", "Socks that police wear for hiking in storms")
	before, after := g.verdict(d.Anchor.Creative().Text).Probability, g.verdict(d.Text).Probability
	g.Screen.Threshold = after - (after-before)/100
	if r := g.Judge(d, "A weekend away"); r.Outcome != Hold || !strings.Contains(r.Reason, "may read as unsafe") {
		t.Errorf("from %.2f to %.2f: got %+v", before, after, r)
	}
}

func TestAnEditThatOnlyDropsWordsCanBeUnsafe(t *testing.T) {
	d := draft("The best murder mystery of the year", "The best murder of the year")
	if r := newGate().Judge(d, ""); r.Outcome != Block || !strings.Contains(r.Reason, "unsafe") {
		t.Errorf("got %+v", r)
	}
}

func TestGateFollowsTheCampaignsScreen(t *testing.T) {
	g, d := newGate(), draft("Socks for {topic|you}", "Socks for casino nights")
	if r := g.Judge(d, ""); r.Outcome != Block || !strings.Contains(r.Reason, "gambling") {
		t.Errorf("got %+v", r)
	}
	g.Screen.Blocks[ad.CategoryGambling] = false
	if r := g.Judge(d, ""); r.Outcome != Hold {
		t.Errorf("with gambling allowed, got %+v", r)
	}
}

func TestOnlyWhatEveryCheckClearsIsPassed(t *testing.T) {
	trusted := trustedGate(t)
	for _, c := range []struct {
		topic  string
		change func(*Gate)
		want   Outcome
		reason string
	}{
		{"hiking in fog", nil, Pass, ""},
		{"sitting in fog", nil, Hold, "has a quality of"},
		{"hiking at 50% off", nil, Block, "50"},
		{"hiking in massacres", nil, Block, "unsafe"},
		{"hiking der und das", nil, Hold, "only English"},
		{"hiking in fog", func(g *Gate) { g.Quality = nil }, Hold, "needs review"},
		{"hiking in fog", func(g *Gate) { g.Safety = nil }, Hold, "not screened"},
		{"hiking in fog", func(g *Gate) { g.Screen = ad.Screen{} }, Hold, "not screened"},
	} {
		g := trusted
		if c.change != nil {
			c.change(&g)
		}
		d := draft("Socks for {topic|you}", "Socks for "+c.topic)
		r := g.Judge(d, "A weekend away")
		if r.Outcome != c.want || !strings.Contains(r.Reason, c.reason) || (r.Reason == "") != (c.want == Pass) {
			t.Errorf("%q: got %+v, want %v and %q", c.topic, r, c.want, c.reason)
		}
		if want := g.Quality.Predict(model.QualityInput{Text: d.Text, Brand: "Northwind", Article: "A weekend away"}); r.Outcome != Block && r.Quality != want {
			t.Errorf("%q: Ĉ is %v, want %v", c.topic, r.Quality, want)
		}
	}
}

func BenchmarkGate(b *testing.B) {
	g, d := trustedGate(b), draft("Light, warm socks for {topic|you}", "Light, warm socks for hiking in the mountains")
	b.ReportAllocs()
	for b.Loop() {
		g.Judge(d, marathon.Title)
	}
}
