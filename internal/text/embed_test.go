package text

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/table"
	"github.com/adloop/adloop/internal/testdata"
	"github.com/adloop/adloop/internal/vec"
)

type article struct{ subject, title, body string }

func shortArticles(t testing.TB) (articles []article) {
	t.Helper()
	file, err := os.ReadFile("testdata/articles.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(file)) {
		if parts := strings.Split(strings.TrimSpace(line), "|"); line[0] != '#' {
			articles = append(articles, article{parts[0], parts[1], parts[2]})
		}
	}
	return articles
}

// publicPages returns 24 whole articles. The subject of each is its file's name.
func publicPages(t testing.TB) (pages []article) {
	t.Helper()
	r, err := table.Open(testdata.Path(t, "data/text/pages.csv.gz"), table.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	file, title, body := r.Field("file"), r.Field("title"), r.Field("text")
	for r.Next() {
		name, _, _ := strings.Cut(strings.TrimPrefix(file.String(), "pages/"), ".")
		pages = append(pages, article{name, title.String(), body.String()})
	}
	if r.Err() != nil || len(pages) == 0 {
		t.Fatalf("read %d pages: %v", len(pages), r.Err())
	}
	return pages
}

func cosine(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

// checkSubjectsStandApart wants nine in ten pairs on one subject to be closer than 19 in 20 of the others.
func checkSubjectsStandApart(t *testing.T, articles []article) {
	t.Helper()
	var same, other []float64
	var vectors [][]float32
	for i, a := range articles {
		vectors = append(vectors, Embed(a.title, a.body))
		for j, b := range articles[:i] {
			if c := cosine(vectors[i], vectors[j]); a.subject == b.subject {
				same = append(same, c)
			} else {
				other = append(other, c)
			}
		}
	}
	percentile := func(s []float64, p int) float64 { return slices.Sorted(slices.Values(s))[(len(s)-1)*p/100] }
	t.Logf("one subject: 10th percentile %.2f, median %.2f, 90th %.2f; others: median %.2f, 95th %.2f, 99th %.2f",
		percentile(same, 10), percentile(same, 50), percentile(same, 90), percentile(other, 50), percentile(other, 95), percentile(other, 99))
	if percentile(same, 10) <= percentile(other, 95) {
		t.Error("subjects do not stand apart")
	}
}

func TestEmbedShortArticles(t *testing.T) { checkSubjectsStandApart(t, shortArticles(t)) }

func TestEmbedHalvesOfWholeArticles(t *testing.T) {
	var halves []article
	for _, p := range publicPages(t) {
		middle := len(p.body) / 2
		halves = append(halves, article{p.subject, "", p.body[:middle]}, article{p.subject, "", p.body[middle:]})
	}
	checkSubjectsStandApart(t, halves)
}

func TestEmbedWithoutContent(t *testing.T) {
	if v := Embed("", "It is… what it is!"); !slices.Equal(v, make([]float32, vec.Dims)) {
		t.Errorf("got %v", v)
	}
}

// Users' databases and model files hold what these functions return.
func TestStoredValuesDoNotChange(t *testing.T) {
	var hashes []uint32
	for _, a := range shortArticles(t) {
		hashes = append(hashes, TopTerms(a.title, a.body, 5)...)
		hashes = AppendCharGrams(AppendWordGrams(hashes, a.title), a.title)
	}
	for _, s := range Subjects() {
		hashes = append(hashes, s.Terms...)
	}
	stored, err := binary.Append(nil, binary.LittleEndian, hashes)
	if err != nil {
		t.Fatal(err)
	}
	if sum := crc32.ChecksumIEEE(stored); sum != 0xa81132e4 {
		t.Errorf("the hashes' checksum is now %#x", sum)
	}
	want := []float32{0, 0, 0, 0, 0.019236656, -0.07694662, 0, -0.16148113}
	if got := Embed("Trail running", "Muddy hills build strength.")[:8]; !slices.EqualFunc(got, want, func(a, b float32) bool { return max(a-b, b-a) < 1e-5 }) {
		t.Errorf("the embedding now starts %#v", got)
	}
}

func benchmarkArticles(b *testing.B, work func(article)) {
	for name, load := range map[string]func(testing.TB) []article{"short": shortArticles, "whole": publicPages} {
		b.Run(name, func(b *testing.B) {
			articles, size := load(b), 0
			for _, a := range articles {
				size += len(a.title) + len(a.body)
			}
			b.SetBytes(int64(size / len(articles)))
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				work(articles[i%len(articles)])
			}
		})
	}
}

func BenchmarkEmbed(b *testing.B) { benchmarkArticles(b, func(a article) { Embed(a.title, a.body) }) }
