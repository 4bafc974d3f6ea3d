package model_test

import (
	"compress/gzip"
	"encoding/csv"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/model"
	"github.com/adloop/adloop/internal/testdata"
)

// publicRows returns the rows of a public data set, by column name.
func publicRows(t testing.TB, name string) (rows []map[string]string) {
	t.Helper()
	file, err := os.Open(testdata.Path(t, "data/text/"+name+".csv.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	plain, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	records, err := csv.NewReader(plain).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, column := range records[0] {
			row[column] = record[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func ratedAds(t testing.TB, withRubric bool) (labels []ad.Feedback) {
	for _, row := range publicRows(t, "ads_rated") {
		l := ad.Feedback{Text: row["text"], Approved: row["approved"] == "1"}
		if withRubric {
			rating, _ := strconv.ParseFloat(row["mean_rating"], 64)
			l.Clarity = new((rating - 1) / 6)
		}
		labels = append(labels, l)
	}
	return labels
}

// fiveFolds returns the AUC and log loss of held-out predictions. Labels of one group share a fold;
// seed 0 gives the folds of the reference script.
func fiveFolds(t *testing.T, labels []ad.Feedback, groups []string, seed uint64) (auc, loss float64) {
	t.Helper()
	rng := rand.New(rand.NewPCG(seed, 1))
	foldOf := map[string]int{}
	for _, group := range groups {
		if foldOf[group] = rng.IntN(5); seed == 0 {
			foldOf[group] = int(crc32.ChecksumIEEE([]byte(group)) % 5)
		}
	}
	scores := make([]float64, len(labels))
	for fold := range 5 {
		var train []ad.Feedback
		for i, l := range labels {
			if foldOf[groups[i]] != fold {
				train = append(train, l)
			}
		}
		q := trainQuality(t, train, seed)
		for i, l := range labels {
			if foldOf[groups[i]] == fold {
				scores[i] = q.Predict(inputOf(l))
			}
		}
	}
	return measureQuality(t, scores, labels)
}

func measureQuality(t testing.TB, scores []float64, labels []ad.Feedback) (auc, loss float64) {
	t.Helper()
	truth := make([]float64, len(labels))
	for i, l := range labels {
		if l.Approved {
			truth[i] = 1
		}
	}
	auc, err := ctr.AUC(scores, truth, nil)
	if err != nil {
		t.Fatal(err)
	}
	if loss, err = ctr.LogLoss(scores, truth, nil); err != nil {
		t.Fatal(err)
	}
	return auc, loss
}

func trainQuality(t testing.TB, labels []ad.Feedback, seed uint64) *model.Quality {
	t.Helper()
	q, err := model.TrainQuality(labels, seed)
	if err != nil {
		t.Fatal(err)
	}
	return q
}

func inputOf(l ad.Feedback) model.QualityInput {
	return model.QualityInput{Text: l.Text, Brand: l.Brand, Article: l.Article, Embedding: l.Embedding}
}

func entropy(p float64) float64 { return -p*math.Log(p) - (1-p)*math.Log(1-p) }

func TestQualityOnRatedAds(t *testing.T) {
	labels := ratedAds(t, false)
	var texts []string
	for _, l := range labels {
		texts = append(texts, l.Text)
	}
	var plain float64
	for seed := range uint64(3) {
		auc, loss := fiveFolds(t, labels, texts, seed)
		t.Logf("folds %d: AUC %.3f, log loss %.3f", seed, auc, loss)
		if auc < 0.67 || loss > entropy(175.0/430)-0.02 {
			t.Errorf("folds %d: want an AUC of 0.67, and a loss clearly below that of the base rate", seed)
		}
		if seed == 0 {
			plain = auc
		}
	}
	auc, loss := fiveFolds(t, ratedAds(t, true), texts, 0)
	t.Logf("with ratings as a rubric score: AUC %.3f, log loss %.3f", auc, loss)
	if auc <= plain {
		t.Error("the rubric does not help")
	}
}

func TestTwentyLabelsDoLittleHarm(t *testing.T) {
	const rounds = 20
	labels, rng, mean := ratedAds(t, false), rand.New(rand.NewPCG(13, 13)), 0.0
	for round := range uint64(rounds) {
		rng.Shuffle(len(labels), func(i, j int) { labels[i], labels[j] = labels[j], labels[i] })
		_, loss := measureQuality(t, predictAll(trainQuality(t, labels[:20], round), labels[20:]), labels[20:])
		mean += loss / rounds
	}
	t.Logf("the mean log loss is %.3f", mean)
	// Estimating a rate alone from n labels costs 1/(2n) nats.
	if mean > entropy(175.0/430)+1.0/20 {
		t.Fail()
	}
}

func TestQualityOnRatedSlogans(t *testing.T) {
	var alone, inContext []ad.Feedback
	var firms []string
	for _, row := range publicRows(t, "slogans_rated") {
		l := ad.Feedback{Text: row["slogan"], Approved: row["approved"] == "1"}
		alone, firms = append(alone, l), append(firms, row["description"])
		l.Article = row["description"]
		inContext = append(inContext, l)
	}
	before, _ := fiveFolds(t, alone, firms, 0)
	after, _ := fiveFolds(t, inContext, firms, 0)
	t.Logf("AUC %.3f from the slogan, and %.3f with the firm's description as its article", before, after)
	if min(before, after) < 0.616 {
		t.Error("want the 0.616 of the reference")
	}
}
