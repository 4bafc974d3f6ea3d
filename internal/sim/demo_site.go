package sim

import (
	"crypto/rand"
	_ "embed"
	"html/template"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

var (
	//go:embed demo/articles.txt
	demoArticleFile string
	//go:embed demo/page.html
	demoPageFile string

	demoPage = sync.OnceValue(func() *template.Template { return template.Must(template.New("page").Parse(demoPageFile)) })
)

type demoArticle struct {
	Path, Section, Title string
	Paragraphs           []string
	age                  int // in days
	unsafe               bool
}

// tourArticles is how many of the first articles the tour looks at. The last of them is unsafe.
const tourArticles = 7

// demoArticles reads entries that begin with their age and their path.
func demoArticles() (articles []demoArticle) {
	for _, entry := range strings.Split(demoArticleFile, "== ")[1:] {
		lines := strings.Split(strings.TrimSpace(entry), "\n")
		age, path, _ := strings.Cut(lines[0], " ")
		a := demoArticle{Path: path, Title: lines[1], Paragraphs: lines[2:]}
		a.Section, _, _ = strings.Cut(path, "/")
		a.unsafe = strings.HasPrefix(a.Paragraphs[0], "This story is made up")
		a.age, _ = strconv.Atoi(age) // the file is embedded
		articles = append(articles, a)
	}
	return articles
}

var demoPlacements = []ad.Placement{{ID: "article-top", Name: "Above the article", Layout: "banner"}, {ID: "sidebar", Name: "Sidebar", Layout: "card"}}

// DemoBrand is that of the demo's first campaign.
const DemoBrand = "Northwind"

// demoCampaigns gives each section a campaign, and the newest has drafts that still wait. A house ad fills the sidebar when none of them serves.
func demoCampaigns(siteURL string, today time.Time) []*ad.Campaign {
	campaign := func(id, section, brand, brief, cta string, texts ...string) *ad.Campaign {
		c := &ad.Campaign{ID: id, Brand: brand, Brief: brief, Destination: siteURL + "/shop", Generate: new(3), TimeZone: demoZone}
		for i, text := range texts {
			c.Anchors = append(c.Anchors, ad.Anchor{ID: string(rune('a' + i)), Text: text, CTA: cta})
		}
		if section != "" {
			c.Targeting = &ad.Targeting{Topics: []string{section}}
		}
		return c
	}
	seeds := campaign("seeds", "growing", "Greenhollow", "Seeds and bulbs by post. Cheerful, never pushy.", "Start growing",
		"Everything you need for {topic|your garden}", "Seeds by post, sown by Sunday", "Greenhollow has a new catalogue")
	seeds.Start, seeds.End = today.AddDate(0, 0, -demoDays).Format(time.DateOnly), today.AddDate(0, 0, 14).Format(time.DateOnly)
	seeds.MaxImpressions = 10_000
	lamps := campaign("lamps", "culture", "Glowworm", "Reading lamps. Calm and a little bookish.", "See the lamps",
		"The right light for {topic|one more chapter}", "Lamps that are kind to your eyes")
	lamps.Start, lamps.MaxDailyImpressions = today.AddDate(0, 0, -unreviewed).Format(time.DateOnly), 1000
	house := campaign("newsletter", "", "The Weekend Letter", "This site's own newsletter.", "Sign up",
		"Our best stories, every Saturday", "One email a week, and worth it")
	house.House, house.Generate, house.Holdout, house.Placements = true, new(0), new(0.0), []string{"sidebar"}
	return []*ad.Campaign{
		campaign("shoes", "runners", DemoBrand, "Running shoes, plain-spoken. No talk of speed records or injuries.", "Shop now",
			"Shoes made for {topic|every day}", "Light shoes that last", "Meet the new Northwind range"),
		campaign("pans", "recipes", "Copperleaf", "Pots and pans for home cooks. Warm and practical.", "See the range",
			"The only pot you need for {topic|home cooking}", "Cast iron, made to be handed down", "Copperleaf cookware is here"),
		campaign("bags", "journeys", "Farside", "Light luggage for people who would rather walk than wait.", "Find yours",
			"One light bag for {topic|any trip}", "Pack less and see more", "Luggage by Farside"),
		seeds, lamps, house,
	}
}

type pageContent struct {
	Title              string
	Paragraphs         []string
	Links              []demoArticle
	Top, Side          template.HTML
	OrderID            string
	ConsoleURL, TagURL string
}

// slot is a placement's snippet, for a reader of the segment that has no ids.
func (d *Demo) slot(p ad.Placement) template.HTML {
	return template.HTML(strings.Replace(d.Snippet(d.APIURL, p), "<div ", `<div data-adloop-segment="`+anonymous+`" `, 1))
}

// ServeHTTP serves the demo's site, whose articles get their ads through the tag, and an advertiser's page that reports an order.
func (d *Demo) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	content := pageContent{Title: "Articles", Links: d.articles}
	if r.URL.Path == "/shop" {
		content = pageContent{Title: "Thank you", OrderID: rand.Text(), Paragraphs: []string{"This would be the advertiser's site. Your click was counted, and so was an order."}}
	}
	for _, article := range d.articles {
		if r.URL.Path == "/"+article.Path {
			content = pageContent{Title: article.Title, Paragraphs: article.Paragraphs}
			content.Top, content.Side = d.slot(demoPlacements[0]), d.slot(demoPlacements[1])
		}
	}
	content.ConsoleURL, content.TagURL = d.APIURL+"/console/", d.APIURL+"/tag.js"
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	_ = demoPage().Execute(w, content) // the reader has gone
}
