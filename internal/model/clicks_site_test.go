package model_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/model"
)

var (
	adProducts = strings.Fields("Shoes Watches Coffee Insurance Laptops Jackets Holidays Bicycles Mattresses Headphones Lamps")
	adOpeners  = strings.Fields("New Light Sturdy Classic Modern Handmade Smart Compact Award-winning Everyday Free Premium")
	// adSubjects[i] suits topic i+1, if the site has that effect.
	adSubjects = []string{"marathon training", "family dinners", "city breaks", "home offices", "winter evenings", "first dates", "long commutes", "small gardens"}
	adDevices  = []string{"device=mobile", "device=desktop"}
)

// A clickSite is a simulated log with known effects. Campaigns, topics and devices have rates of their own.
type clickSite struct {
	campaigns, creatives, topics int
	noiseValues                  int     // of a feature that has no effect
	impressions, rate            float64 // of a typical row
	flat                         bool    // only campaigns have rates of their own
	ownSpread                    float64
	effect                       func(row *model.ClickRow) float64 // a log ratio
	traffic                      func(row *model.ClickRow) float64 // a factor on impressions
}

func adCreative(campaign, opener, subject int) *model.ClickCreative {
	text := fmt.Sprintf("%s %s for %s", adOpeners[opener], adProducts[campaign%len(adProducts)], adSubjects[subject])
	return &model.ClickCreative{ID: "new", Creative: ad.Creative{Text: text, CTA: "Shop now", Layout: "card"}}
}

// log returns one period's rows. The site is fixed by its seed, and the clicks by the period.
func (s clickSite) log(seed, period uint64) (rows []model.ClickRow) {
	world, chance := rand.New(rand.NewPCG(seed, 0)), rand.NewPCG(seed, 1+period)
	for campaign := range s.campaigns {
		level := s.rate * math.Exp(0.3*world.NormFloat64())
		for i, pick := range world.Perm(len(adOpeners) * len(adSubjects))[:s.creatives] {
			creative := adCreative(campaign, pick%len(adOpeners), pick/len(adOpeners))
			creative.ID = fmt.Sprintf("c%d-%d", campaign, i)
			own, share := math.Exp(s.ownSpread*world.NormFloat64()), math.Exp(0.7*world.NormFloat64())
			for cell := range max(s.topics, 1) * len(adDevices) * max(s.noiseValues, 1) {
				device, topic, noise := cell%2, cell/2%max(s.topics, 1), cell/2/max(s.topics, 1)
				row := model.ClickRow{
					Group: fmt.Sprint("c", campaign), Creative: creative, Topic: ad.Topic(min(topic+1, s.topics)),
					Features: []string{adDevices[device], fmt.Sprint("country=", noise)}, Impressions: s.impressions * share,
				}
				rate := level * own
				if !s.flat {
					rate *= [...]float64{1.4, 0.6}[device] * math.Exp(0.3*math.Sin(float64(topic*(campaign+1))))
				}
				if s.effect != nil {
					rate *= math.Exp(s.effect(&row))
				}
				if s.traffic != nil {
					row.Impressions *= s.traffic(&row)
				}
				row.Impressions = math.Ceil(row.Impressions)
				row.Clicks = distuv.Binomial{N: row.Impressions, P: min(rate, 0.9), Src: chance}.Rand()
				rows = append(rows, row)
			}
		}
	}
	return rows
}

func when(condition bool, value float64) float64 {
	if condition {
		return value
	}
	return 0
}

func freeSells(row *model.ClickRow) float64 {
	return when(strings.HasPrefix(row.Creative.Text, "Free"), 0.4)
}

func subjectSuitsTopic(row *model.ClickRow) float64 {
	return when(strings.HasSuffix(row.Creative.Text, adSubjects[(row.Topic-1)%8]), 0.5)
}

func mobileLikesCompact(row *model.ClickRow) float64 {
	return when(row.Features[0] == "device=mobile" && strings.HasPrefix(row.Creative.Text, "Compact"), 0.5)
}

func mobileLikesOneAd(row *model.ClickRow) float64 {
	return when(row.Features[0] == "device=mobile" && row.Creative.ID == "c0-1", 0.5)
}

func allEffects(row *model.ClickRow) float64 {
	return freeSells(row) + subjectSuitsTopic(row) + mobileLikesCompact(row) + mobileLikesOneAd(row)
}

func trainClicks(t testing.TB, rows []model.ClickRow, pairs []model.ClickPair) *model.Clicks {
	t.Helper()
	m, err := model.TrainClicks(rows, pairs, 1)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func clicksFile(t testing.TB, m *model.Clicks) []byte {
	t.Helper()
	file, err := m.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// opinion is all that serving reads of a model for a creative in a context.
func opinion(m *model.Clicks, c *model.ClickCreative, topic ad.Topic, features ...string) float64 {
	prior := m.Prior(*c)
	return prior.LogRatio(topic) + m.Affinity(&prior, features)
}

func BenchmarkClicksOnLogs(b *testing.B) {
	for _, campaigns := range []int{15, 100, 1000} {
		rows := clickSite{campaigns: campaigns, creatives: 16, topics: 16, noiseValues: 2, impressions: 200, rate: 0.005, ownSpread: 0.2, effect: allEffects}.log(1, 0)
		m := trainClicks(b, rows, nil)
		b.Run(fmt.Sprintf("train/%d-rows", len(rows)), func(b *testing.B) {
			for b.Loop() {
				trainClicks(b, rows, nil)
			}
			b.ReportMetric(float64(len(clicksFile(b, m))), "file-bytes")
		})
		b.Run(fmt.Sprintf("compare/%d-rows", len(rows)), func(b *testing.B) {
			for b.Loop() {
				model.CompareClicks(m, nil, rows)
			}
		})
		b.Run(fmt.Sprintf("affinity/%d-rows", len(rows)), func(b *testing.B) {
			prior := m.Prior(*rows[0].Creative)
			for b.Loop() {
				m.Affinity(&prior, rows[0].Features)
			}
		})
	}
}
