package fetch

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/net/html"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/table"
	"github.com/adloop/adloop/internal/testdata"
)

func TestSmallPages(t *testing.T) {
	for _, c := range []struct{ contentType, body, title, text string }{
		{"text/html", "<title>Tea</title><p>Hot.</p>", "Tea", "Hot."},
		{"text/html", "<title>Tea</title>Hot.", "Tea", "Hot."},
		{"text/html", "<title>Tea</title>", "Tea", ""},
		{"text/html", "<h1>Tea</h1><p>Hot.</p>", "", "Tea\nHot."},
		{"text/html", `<title>Tea</title><meta name="description" content="A film about tea."><video></video>`, "Tea", "A film about tea."},
		{"TEXT/HTML", "<title> Tea &amp;\n cake</title><article><p>One\n<b>pot</b>.<p>Two&nbsp;sau&shy;cers.<script>x()</script></article>", "Tea & cake", "One pot.\nTwo saucers."},
		{"text/html; charset=ISO-8859-1", "<title>Caf\xe9</title><p>Cr\xe8me", "Café", "Crème"},
		{"text/html", "<meta charset=windows-1251><title>\xd7\xe0\xe9</title><p>\xe4\xe0", "Чай", "да"},
		{"text/html", "\ufeff<title>Café</title><p>Crème", "Café", "Crème"},
		{"text/plain", "\xff\xfeT\x00\xe9\x00", "", "Té"},
		{"text/plain; charset=utf-8", "One <b>\r\n\r\n  Two\x00\xff\n", "", "One <b>\nTwo\ufffd"},
	} {
		page, err := get(t, c.body, "Content-Type", c.contentType)
		if err != nil || page != (ad.Page{Title: c.title, Text: c.text}) {
			t.Errorf("%q gives %q, %v", c.body, page, err)
		}
	}
}

func TestPathologicalPagesAreRefused(t *testing.T) {
	var unclosed strings.Builder
	for i := range 100 {
		fmt.Fprintf(&unclosed, "<b id=%d>", i)
	}
	for body, cause := range map[string]string{
		strings.Repeat("<div>", maxDepth) + "deep":                           "nested",
		strings.Repeat("<div>", 100_000):                                     "nested",
		strings.Repeat("<div>", 100) + strings.Repeat("<p>x", 50_000):        "nested",
		"<p>" + unclosed.String() + "</p>" + strings.Repeat("<p>x", 100_000): "nested",
		strings.Repeat("<br>", maxTags+1):                                    "tags",
	} {
		_, err := get(t, body)
		wantError(t, err, ad.TooLarge, cause)
	}
}

func TestUnboundedWorkIsKeptFromTheLibrary(t *testing.T) {
	document, err := html.Parse(strings.NewReader(strings.Repeat("<h2>Tea</h2><noscript><p>Turn on scripts</noscript>", 100)))
	if err != nil {
		t.Fatal(err)
	}
	var page strings.Builder
	lighten(document)
	if err := html.Render(&page, document); err != nil || strings.Count(page.String(), "<h2>") != topHeadings || strings.Count(page.String(), "Tea") != 100 || strings.Contains(page.String(), "Turn") {
		t.Errorf("got %s, %v", &page, err)
	}
}

func TestSavedTexts(t *testing.T) {
	for _, file := range []string{"Thé\nHot", "\ufeff# Thé\r\n\r\nHot\r\n", "Thé\rHot", "\xff\xfeT\x00h\x00\xe9\x00\n\x00H\x00o\x00t\x00"} {
		if page, err := Read(strings.NewReader(file), false); err != nil || page != (ad.Page{Title: "Thé", Text: "Hot"}) {
			t.Errorf("%q gives %q, %v", file, page, err)
		}
	}
	_, err := Read(strings.NewReader("Th\xe9\nHot"), false)
	wantError(t, err, ad.Invalid, "not UTF-8")
}

type savedPage struct {
	file, body string
	want       ad.Page
}

func savedPages(t testing.TB) (pages []savedPage) {
	rows, err := table.Open(testdata.Path(t, "data/text/pages.csv.gz"), table.Options{Columns: []table.Column{{Name: "file"}, {Name: "title"}, {Name: "text"}}})
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	for file, title, text := rows.Field("file"), rows.Field("title"), rows.Field("text"); rows.Next(); {
		packed, err := os.Open(testdata.Path(t, "data/text/pages/"+file.String()))
		if err != nil {
			t.Fatal(err)
		}
		z, err := gzip.NewReader(packed)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(z)
		if packed.Close(); err != nil {
			t.Fatal(err)
		}
		pages = append(pages, savedPage{file.String(), string(body), ad.Page{Title: strings.Join(strings.Fields(title.String()), " "), Text: text.String()}})
	}
	if rows.Err() != nil || len(pages) != 24 {
		t.Fatalf("%d pages, %v", len(pages), rows.Err())
	}
	return pages
}

// overlap is the share of two texts' words that they have in common.
func overlap(a, b string) float64 {
	left, right := strings.Fields(a), strings.Fields(b)
	unmatched, common := map[string]int{}, 0
	for _, word := range left {
		unmatched[word]++
	}
	for _, word := range right {
		if unmatched[word]--; unmatched[word] >= 0 {
			common++
		}
	}
	return float64(common) / float64(max(len(left), len(right)))
}

func TestRealPages(t *testing.T) {
	for _, contentType := range []string{"text/html; charset=utf-8", "text/html"} {
		right := 0
		for _, saved := range savedPages(t) {
			page, err := get(t, saved.body, "Content-Type", contentType)
			if share := overlap(page.Text, saved.want.Text); err == nil && page.Title == saved.want.Title && share >= 0.95 && strings.Contains(page.Text, "\n") {
				right++
			} else {
				t.Logf("%s: title %q, want %q; %.3f of the words agree; %v", saved.file, page.Title, saved.want.Title, share, err)
			}
		}
		if t.Logf("%d of 24 are right as %s", right, contentType); right < 22 {
			t.Fail()
		}
	}
}

func FuzzHTML(f *testing.F) {
	f.Add("<title>Tea</title><table><td><b><p>One<br><br>two</b><noscript><img src=a></noscript><a href=/b>c</a>")
	f.Add(`<script type="application/ld+json">{"@context":"https://schema.org","@type":"Article","name":"a\u0000"}</script><svg><title>`)
	f.Fuzz(func(t *testing.T, body string) {
		page, err := decode([]byte(body), "text/html", fromHTML)
		if all := page.Title + page.Text; !utf8.ValidString(all) || strings.Contains(all, "\x00") || err != nil && ad.CodeOf(err) == ad.Internal {
			t.Fatalf("got %q, %v", page, err)
		}
	})
}

func BenchmarkRealPages(b *testing.B) {
	pages := savedPages(b)
	for i := 0; b.Loop(); i++ {
		if _, err := decode([]byte(pages[i%len(pages)].body), "text/html; charset=utf-8", fromHTML); err != nil {
			b.Fatal(err)
		}
	}
}
