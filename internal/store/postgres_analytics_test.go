package store

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/storetest"
	"github.com/adloop/adloop/internal/text"
	"github.com/adloop/adloop/internal/vec"
)

func (f *fixture) putArticle(id ad.ArticleID, embedder string, v []float32) {
	f.must(f.UpdateArticles(f.t.Context(), []ad.ArticleID{id}, func(*ad.Document) *ad.Document {
		d := &ad.Document{Article: ad.Article{State: ad.Read, Sketch: vec.NewSketch(v)}}
		d.URL, d.Embedder = fmt.Sprint("https://example.com/", id), embedder
		return d
	}))
}

func randomVector(rng *rand.Rand, length int) []float32 {
	v := make([]float32, length)
	for i := range v {
		v[i] = float32(rng.NormFloat64())
	}
	return v
}

func TestVectorsOfTwoEmbeddersAreNeverCompared(t *testing.T) {
	f, rng := newFixture(t), rand.New(rand.NewPCG(1, 2))
	v := randomVector(rng, vec.Dims)
	candidates, err := f.Candidates(t.Context(), CandidateFilter{CampaignID: "shoes", Limit: 3})
	f.must(err)
	for i, e := range []ad.Embedding{{Embedder: "other", Vector: v}, {Embedder: "mini", Vector: randomVector(rng, vec.Dims)}} {
		candidates[i].Embedded = &ad.Embedded{Embedding: e, Sketch: vec.NewSketch(e.Vector)}
		f.must(f.SetAppraisals(t.Context(), []*ad.Candidate{&candidates[i]}))
	}
	f.putArticle(1, "mini", v)
	if found, embedder, err := f.NearestAnchors(t.Context(), 1, 10); err != nil || embedder != "mini" || len(found) != 1 || found[0].Text != "Two" {
		t.Errorf("by %s the nearest are %+v, %v", embedder, found, err)
	}
	f.putArticle(1, "other", v)
	if found, _, err := f.NearestAnchors(t.Context(), 1, 10); err != nil || len(found) != 1 || found[0].Text != "One" || found[0].Similarity != 1 {
		t.Errorf("by its new embedder the nearest are %+v, %v", found, err)
	}
}

func TestVectorsOfAnyLengthComeBackExactly(t *testing.T) {
	f, rng := newFixture(t), rand.New(rand.NewPCG(1, 2))
	vectors := [][]float32{{3, 4}, randomVector(rng, vec.Dims), randomVector(rng, 3072), {0, 0}, {math.MaxFloat32, math.SmallestNonzeroFloat32}}
	_, err := f.Import(t.Context(), func(yield func(ImportRow, error) bool) {
		for i, v := range vectors {
			yield(func(im *Importer) bool { return im.q.addEmbedding(1, ad.Embedding{Embedder: fmt.Sprint(i), Vector: v}) }, nil)
		}
	}, false, noon)
	f.must(err)
	for i, want := range vectors {
		if got, err := f.Embedding(t.Context(), 1, fmt.Sprint(i)); err != nil || !slices.Equal(got, want) {
			t.Errorf("vector %d comes back as %v, %v", i, got, err)
		}
	}
	if f.postgres != nil && !slices.Equal(f.texts(`SELECT embedder FROM article_vectors ORDER BY 1`), []string{"0", "1", "2", "4"}) {
		t.Error("not each vector that has a direction is indexed")
	}
}

func TestPostgresFindsByItsIndexWhatSQLiteFindsByComparingAll(t *testing.T) {
	lite, pg, rng := fixtureAt(t, storetest.SQLite(t)), fixtureAt(t, storetest.Postgres(t)), rand.New(rand.NewPCG(1, 2))
	words := strings.Fields("bread oven trail shoe bank loan garden rose piano violin river boat coffee bean winter coat laptop screen tennis racket")
	phrase := func() string {
		rng.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
		return strings.Join(words[:4], " ")
	}
	for campaign := range 8 {
		var texts []string
		for i := range 50 {
			texts = append(texts, fmt.Sprint(phrase(), " ", i))
		}
		lite.putAnchors(fmt.Sprint("c", campaign), texts...)
		pg.putAnchors(fmt.Sprint("c", campaign), texts...)
	}
	const searches = 10
	for id := range ad.ArticleID(searches) {
		v := text.Embed(phrase(), "")
		lite.putArticle(id+1, text.EmbedderName, v)
		pg.putArticle(id+1, text.EmbedderName, v)
		want, _, err := lite.NearestAnchors(t.Context(), id+1, 5)
		lite.must(err)
		if got, _, err := pg.NearestAnchors(t.Context(), id+1, 5); err != nil || len(got) != 5 || !slices.Equal(got, want) {
			t.Errorf("Postgres finds %+v, %v; want %+v", got, err, want)
		}
	}
	pg.reopen() // a connection reports its scans when it ends
	const scans = `SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelname = 'creative_vectors_by_direction'`
	for deadline := time.Now().Add(20 * time.Second); pg.number(scans) < searches; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the index was used %d times", pg.number(scans))
		}
	}
}

func TestPostgresViewOfImpressionsEqualsTheExport(t *testing.T) {
	f := fixtureAt(t, storetest.Postgres(t))
	h := &history{
		Rand: rand.New(rand.NewPCG(1, 0)), now: noon,
		events: map[ad.RequestID]map[ad.EventType]float64{}, orders: map[[2]string]bool{}, refusals: map[totalKey]int64{},
	}
	for range 10 {
		b, _ := h.next()
		for i := range b.Decisions {
			d := &b.Decisions[i]
			d.SlateID, d.Slate, d.HoldoutShare = 7, &ad.Slate{PolicyVersion: "thompson", Level: 1}, 0.15
		}
		f.commit(b)
	}
	f.putArticle(3, text.EmbedderName, nil)
	f.importAt(false, noon.Add(-week-123*time.Millisecond))
	f.importRows(importedRows(3)...)
	var want []string
	f.must(f.Log(t.Context(), ad.LogFilter{}, func(r *ad.LogRow) error {
		want = append(want, fmt.Sprintf("%v %s %s %s %s %s %s %s %s %s %v %v", cmp.Or(r.ForeignID, r.ID.String()), r.ID.Time().Format("2006-01-02 15:04:05.000"), r.CampaignID, r.Brand,
			r.ArticleURL, r.AnchorID, r.CandidateID, r.Text, r.Policy, r.User.Segment, r.Events, r.TotalValue()))
		return nil
	}))
	got := f.texts(`SELECT format('%s %s %s %s %s %s %s %s %s %s [%s %s %s %s] %s', request_id, to_char("timestamp" AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.MS'),
		campaign_id, brand_id, article_url, anchor_id, candidate_id, creative_text, policy_version, segment,
		impression::bool::text, viewable::bool::text, click::bool::text, conversion::bool::text, value) FROM adloop_analytics.impressions ORDER BY log_key`)
	if len(want) < 100 || !slices.Equal(got, want) {
		t.Errorf("the view has\n%q\nand the export\n%q", got, want)
	}
	if since := f.number(`SELECT count(*) FROM adloop_analytics.impressions WHERE log_key >= adloop_analytics.log_key('2027-03-01 12:00Z')`); since != len(want)-4 {
		t.Errorf("%d of %d decisions are since noon", since, len(want))
	}
}

// The manual's grant and queries are run as they stand there.
func TestPostgresAnalystsReadTheViewsAndNothingElse(t *testing.T) {
	f := fixtureAt(t, storetest.Postgres(t))
	f.putAnchors("shoes", "Trail shoes", "Leather belts")
	f.putAnchors("boots", "Trail shoes")
	f.reviewText("Trail shoes", true)
	f.putArticle(1, text.EmbedderName, text.Embed("Trail running", ""))
	b := clicked(0)
	b.Decisions[0].ID = ad.NewRequestID(time.Now(), 0)
	b.Events[0].RequestID = b.Decisions[0].ID
	f.commit(b)
	f.must(f.IndexVectors(t.Context()))

	manual, err := os.ReadFile("../../docs/postgres.md")
	f.must(err)
	_, section, _ := strings.Cut(string(manual), "\n## SQL for analysts")
	blocks := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(section, -1)
	if len(blocks) < 4 {
		t.Fatalf("the manual has %d blocks of SQL for analysts", len(blocks))
	}
	role, address := asNewRole(t, f.path)
	f.must(storetest.Exec(f.path, strings.ReplaceAll(blocks[0][1], "TO analyst", "TO "+role)))
	analyst, err := pgx.Connect(t.Context(), address)
	f.must(err)
	defer analyst.Close(t.Context())
	for _, block := range blocks[1:] {
		if tag, err := analyst.Exec(t.Context(), block[1]); err != nil || tag.RowsAffected() == 0 {
			t.Errorf("%s gives %v, %v", block[1], tag, err)
		}
	}
	for _, statement := range []string{`SELECT * FROM adloop.settings`, `SELECT * FROM adloop.keys`, `DELETE FROM adloop_analytics.feedback`} {
		if _, err := analyst.Exec(t.Context(), statement); !hasCode(err, insufficientPrivilege) {
			t.Errorf("%s gives %v", statement, err)
		}
	}
}
