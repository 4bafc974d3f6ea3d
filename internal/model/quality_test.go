package model_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/model"
	"github.com/adloop/adloop/internal/text"
)

// filler returns three made-up words.
func filler(rng *rand.Rand) string {
	var b []byte
	for range 3 {
		b = append(b, ' ')
		for range 2 {
			b = append(b, "bdfgklmnprtvz"[rng.IntN(13)], "aiou"[rng.IntN(4)])
		}
	}
	return string(b)
}

// reviews returns ads whose first word decides their chance of approval. There are up to four chances.
func reviews(rng *rand.Rand, n int, chances ...float64) []ad.Feedback {
	labels := make([]ad.Feedback, n)
	for i := range labels {
		kind := rng.IntN(len(chances))
		labels[i] = ad.Feedback{Text: openers[kind] + filler(rng), Approved: rng.Float64() < chances[kind]}
	}
	return labels
}

var openers = []string{"Comfortable", "Shocking", "Weekend", "Cheapest"}

func predictAll(q *model.Quality, labels []ad.Feedback) (scores []float64) {
	for _, l := range labels {
		scores = append(scores, q.Predict(inputOf(l)))
	}
	return scores
}

func TestQualityIsCalibrated(t *testing.T) {
	for _, c := range []struct {
		labels  int
		chances []float64
		within  float64 // mean distance from the true chance
	}{
		{20, []float64{0.9, 0.2}, 0.15},
		{20, []float64{1}, 0.05},
		{20, []float64{0}, 0.05},
		{200, []float64{0.5}, 0.08},
		{500, []float64{0.99}, 0.015},
		{500, []float64{0.02}, 0.02},
		{3000, []float64{0.95, 0.1, 0.7, 0.4}, 0.05},
	} {
		rng := rand.New(rand.NewPCG(1, uint64(c.labels)))
		const probes = 200
		rounds, off := max(400/c.labels, 1), 0.0
		for round := range rounds {
			q := trainQuality(t, reviews(rng, c.labels, c.chances...), uint64(round))
			for i := range probes {
				kind := i % len(c.chances)
				off += math.Abs(q.Predict(model.QualityInput{Text: openers[kind] + filler(rng)})-c.chances[kind]) / float64(probes*rounds)
			}
		}
		t.Logf("%d labels with chances %v: off by %.3f", c.labels, c.chances, off)
		if !(off < c.within) {
			t.Errorf("want less than %v", c.within)
		}
	}
}

func TestRepeatedLabelsDoNotMakeQualitySure(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	q := trainQuality(t, slices.Repeat(reviews(rng, 100, 0.5), 5), 1)
	unseen := reviews(rng, 500, 0.5)
	if _, loss := measureQuality(t, predictAll(q, unseen), unseen); loss > math.Ln2+0.04 {
		t.Errorf("the log loss on coin flips is %.3f", loss)
	}
}

func TestQualityDependsOnContext(t *testing.T) {
	products := []string{"Steaks", "Whisky"} // neither shares a term with a context
	for name, place := range map[string]func(l *ad.Feedback, which int){
		"brand":   func(l *ad.Feedback, which int) { l.Brand = []string{"Acme", "Zenith"}[which] },
		"article": func(l *ad.Feedback, which int) { l.Article += []string{" football", " opera"}[which] },
	} {
		rng := rand.New(rand.NewPCG(3, 3))
		labels := make([]ad.Feedback, 600)
		for i := range labels {
			product, which := rng.IntN(2), rng.IntN(2)
			labels[i] = ad.Feedback{Text: products[product] + filler(rng), Article: filler(rng), Approved: product == which}
			place(&labels[i], which)
		}
		if auc, loss := measureQuality(t, predictAll(trainQuality(t, labels[:300], 1), labels[300:]), labels[300:]); auc < 0.98 || loss > 0.2 {
			t.Errorf("by %s: AUC %.3f, log loss %.3f", name, auc, loss)
		}
	}
}

// embeddedReviews returns ads whose words tell a little of the verdict, and whose vectors tell much.
func embeddedReviews(rng *rand.Rand, n int, embedder string) []ad.Feedback {
	labels := reviews(rng, n, 0.7, 0.3)
	for i, l := range labels {
		v := make([]float32, 16)
		for j := range v {
			v[j] = 20 + float32(rng.NormFloat64())
		}
		if l.Approved {
			v[0] += 3
		}
		labels[i].Embedding = ad.Embedding{Embedder: embedder, Vector: v}
	}
	return labels
}

func TestQualityReadsOneEmbedder(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	labels := slices.Concat(embeddedReviews(rng, 300, "large"), embeddedReviews(rng, 100, "small"), embeddedReviews(rng, 400, text.EmbedderName))
	q, unseen := trainQuality(t, labels, 1), embeddedReviews(rng, 300, "large")
	if auc, loss := measureQuality(t, predictAll(q, unseen), unseen); auc < 0.95 || loss > 0.3 {
		t.Errorf("with vectors: AUC %.3f, log loss %.3f", auc, loss)
	}
	for i := range labels {
		labels[i].Embedding = ad.Embedding{}
	}
	want, v := trainQuality(t, labels, 1).Predict(inputOf(unseen[0])), unseen[0].Embedding.Vector
	for name, e := range map[string]ad.Embedding{
		"no vector":        {},
		"another embedder": {Embedder: "small", Vector: v},
		"the built-in one": {Embedder: text.EmbedderName, Vector: v},
		"another size":     {Embedder: "large", Vector: v[1:]},
		"zeros":            {Embedder: "large", Vector: make([]float32, len(v))},
		"NaN":              {Embedder: "large", Vector: append([]float32{float32(math.NaN())}, v[1:]...)},
	} {
		if got := q.Predict(model.QualityInput{Text: unseen[0].Text, Embedding: e}); got != want {
			t.Errorf("%s gives %v, and a model that never saw a vector %v", name, got, want)
		}
	}
}

func TestQualityIgnoresAnEmbedderThatTellsNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(12, 12))
	labels := reviews(rng, 200, 0.9, 0.1)
	for i, other := range embeddedReviews(rng, len(labels), "noise") {
		labels[i].Embedding = other.Embedding
	}
	q := trainQuality(t, labels, 1)
	if with, without := q.Predict(inputOf(labels[0])), q.Predict(model.QualityInput{Text: labels[0].Text}); with != without {
		t.Errorf("got %v with the vector and %v without", with, without)
	}
}

func TestQualityOfOddLabels(t *testing.T) {
	if p := (*model.Quality)(nil).Predict(model.QualityInput{Text: "Shoes"}); p != 0.5 {
		t.Errorf("no model gives %v", p)
	}
	if _, err := model.TrainQuality(nil, 1); err == nil {
		t.Error("trained on nothing")
	}
	if _, err := model.TrainQuality([]ad.Feedback{{Text: "a"}, {Text: "b", Rubric: ad.Rubric{Clarity: new(4.0)}}}, 1); err == nil || !strings.Contains(err.Error(), "label 2: clarity") {
		t.Errorf("a score of 4 gives %v", err)
	}
	same := ad.Feedback{Text: "Shoes", Embedding: ad.Embedding{Embedder: "e", Vector: []float32{1, 2}}}
	for _, labels := range [][]ad.Feedback{{{}}, {{Text: "Shoes", Approved: true}}, {{Text: "靴", Approved: true}, {Text: "!!!"}}, slices.Repeat([]ad.Feedback{same}, 30)} {
		q := reloadQuality(t, trainQuality(t, labels, 1))
		for _, in := range []model.QualityInput{{}, inputOf(same), {Text: strings.Repeat("\xff Shoes ", 2000), Brand: "\x00", Article: strings.Repeat("é", 999)}} {
			if p := q.Predict(in); !(p > 0.001 && p < 0.999) {
				t.Errorf("%d labels give %v", len(labels), p)
			}
		}
	}
}

func qualityFile(t testing.TB, q *model.Quality) []byte {
	t.Helper()
	file, err := q.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func reloadQuality(t testing.TB, q *model.Quality) *model.Quality {
	t.Helper()
	q, err := model.LoadQuality(qualityFile(t, q))
	if err != nil {
		t.Fatal(err)
	}
	return q
}

func TestQualityFileIsWholeAndRepeatable(t *testing.T) {
	labels := embeddedReviews(rand.New(rand.NewPCG(5, 5)), 60, "large")
	q := trainQuality(t, labels, 7)
	file := qualityFile(t, q)
	if !bytes.Equal(file, qualityFile(t, trainQuality(t, labels, 7))) {
		t.Error("two runs give different files")
	}
	if !slices.Equal(predictAll(q, labels), predictAll(reloadQuality(t, q), labels)) {
		t.Error("the loaded model predicts differently")
	}
	for size := 0; size < len(file); size += 97 {
		if _, err := model.LoadQuality(file[:size]); err == nil {
			t.Fatalf("loaded the first %d bytes", size)
		}
	}
}

func FuzzLoadQuality(f *testing.F) {
	labels := embeddedReviews(rand.New(rand.NewPCG(6, 6)), 40, "large")
	for i := range labels {
		labels[i].Text = fmt.Sprint(i)
	}
	file := qualityFile(f, trainQuality(f, labels, 1))
	f.Add(file[:len(file)-4])
	f.Fuzz(func(t *testing.T, body []byte) {
		q, err := model.LoadQuality(binary.LittleEndian.AppendUint32(slices.Clone(body), crc32.ChecksumIEEE(body)))
		if err != nil {
			return
		}
		if p := q.Predict(inputOf(labels[0])); !(p >= 0 && p <= 1) {
			t.Errorf("predicts %v", p)
		}
	})
}

// headlineReviews returns n labels with real wording, in context.
func headlineReviews(b *testing.B, n int) []ad.Feedback {
	rows, labels := publicRows(b, "news"), make([]ad.Feedback, n)
	for i, at := range rand.New(rand.NewPCG(7, 7)).Perm(len(rows))[:n] {
		s := rows[at]["text"]
		labels[i] = ad.Feedback{
			Text: strings.ToValidUTF8(s[:min(len(s), 120)], ""), Brand: fmt.Sprint("Brand ", i%50),
			Article: rows[i/5]["text"], Approved: rows[at]["unsafe"] == "0",
		}
	}
	return labels
}

func BenchmarkTrainQuality(b *testing.B) {
	for _, n := range []int{500, 5000, 50_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			labels := headlineReviews(b, n)
			b.ReportAllocs()
			for b.Loop() {
				b.ReportMetric(float64(len(qualityFile(b, trainQuality(b, labels, 1)))), "file-bytes")
			}
		})
	}
}

func BenchmarkPredictQuality(b *testing.B) {
	labels := headlineReviews(b, 2000)
	q := trainQuality(b, labels[:1000], 1)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		q.Predict(inputOf(labels[1000+i%1000]))
	}
}
