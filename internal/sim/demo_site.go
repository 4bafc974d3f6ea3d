package sim

import (
	_ "embed"
	"html/template"
	"net/http"
	"strings"

	"github.com/adloop/adloop/internal/ad"
)

var (
	//go:embed demo/articles.txt
	demoArticleFile string
	//go:embed demo/page.html
	demoPageFile string

	demoPage = template.Must(template.New("page").Parse(demoPageFile))
)

type demoArticle struct {
	Slug, Title string
	Paragraphs  []string
	campaign    string // whose slot the page has
}

// demoArticles come two to a campaign, and the unsafe one last.
func demoArticles() (articles []demoArticle) {
	campaigns := demoCampaigns("")
	for i, entry := range strings.Split(demoArticleFile, "== ")[1:] {
		lines := strings.Split(strings.TrimSpace(entry), "\n")
		articles = append(articles, demoArticle{lines[0], lines[1], lines[2:], campaigns[min(i/2, len(campaigns)-1)].ID})
	}
	return articles
}

func demoCampaigns(siteURL string) []*ad.Campaign {
	campaign := func(id, brand, brief, cta string, texts ...string) *ad.Campaign {
		c := &ad.Campaign{ID: id, Brand: brand, Brief: brief, Destination: siteURL + "/shop", Generate: new(3)}
		for i, text := range texts {
			c.Anchors = append(c.Anchors, ad.Anchor{ID: string(rune('a' + i)), Text: text, CTA: cta})
		}
		return c
	}
	return []*ad.Campaign{
		campaign("shoes", "Northwind", "Running shoes, plain-spoken", "Shop now",
			"Shoes made for {topic|every day}", "Light shoes that last", "Meet the new Northwind range"),
		campaign("pans", "Copperleaf", "Pots and pans for home cooks", "See the range",
			"The only pot you need for {topic|home cooking}", "Cast iron, made to be handed down", "Copperleaf cookware is here"),
		campaign("bags", "Farside", "Light luggage", "Find yours",
			"One light bag for {topic|any trip}", "Pack less and see more", "Luggage by Farside"),
	}
}

type pageContent struct {
	Title      string
	Paragraphs []string
	Links      []demoArticle
	Reply      *Reply
}

// ServeHTTP serves the demo's site. Each article asks the API for its ad, as a publisher's server would.
func (d *Demo) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	content := pageContent{Title: "Articles", Links: d.articles}
	if r.URL.Path == "/shop" {
		content = pageContent{Title: "Thank you", Paragraphs: []string{"This would be the advertiser's site. Your click was counted."}}
	}
	for _, article := range d.articles {
		if r.URL.Path != "/"+article.Slug {
			continue
		}
		content = pageContent{Title: article.Title, Paragraphs: article.Paragraphs}
		if !strings.HasPrefix(r.UserAgent(), "adloop/") { // not when adloop itself reads it
			if reply, err := d.client.Decide(r.Context(), d.request(article)); err == nil {
				content.Reply = &reply
			}
		}
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	_ = demoPage.Execute(w, content) // the reader has gone
}
