package console

import (
	"cmp"
	"context"
	"slices"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/store"
)

const articlesInPage = 25

var categoryLabels = [ad.NumCategories]string{
	ad.CategoryConflict: "War and conflict", ad.CategoryDisaster: "Disaster", ad.CategoryCrime: "Crime", ad.CategoryAdult: "Adult",
	ad.CategoryHate: "Hate", ad.CategoryGambling: "Gambling", ad.CategoryOther: "Other", ad.CategoryPolitics: "Politics",
}

// A blockedRow is an article that has cost ads, or that a person has judged, as it stands now.
type blockedRow struct {
	*ad.Document
	Requests int64
	Category string  // what it is blocked for, or was
	Chance   float64 // that it is unsafe
	Blocked  bool
	Politics bool // which no verdict changes
}

// blockedArticles are those that have cost ads, the costliest first.
type blockedArticles struct {
	blocks   []store.Block
	requests map[ad.ArticleID]int64 // under 0, those of the articles that had not been read
}

func (a *analysis) readBlocked(ctx context.Context, campaignID string) (blockedArticles, error) {
	blocks, err := a.Store.Blocks(ctx, campaignID)
	b := blockedArticles{requests: make(map[ad.ArticleID]int64, len(blocks))}
	for _, block := range blocks {
		if b.requests[block.Article] = block.Requests; block.Article != 0 {
			b.blocks = append(b.blocks, block)
		}
	}
	slices.SortStableFunc(b.blocks, func(x, y store.Block) int { return cmp.Compare(y.Requests, x.Requests) })
	return b, err
}

// blockedRows judges articles by the safety settings of the scope's campaigns, and takes the strictest.
func (a *analysis) blockedRows(ctx context.Context, s *scope, blocks []store.Block) (rows []blockedRow, err error) {
	screens := map[ad.Screen]bool{}
	for _, c := range s.campaigns {
		screen, _ := cmp.Or(c.Safety, &ad.SafetySettings{}).Screen() // it has been checked
		screens[screen] = true
	}
	if len(screens) == 0 {
		screens[ad.DefaultScreen()] = true
	}
	for _, block := range blocks {
		d, err := a.Store.Document(ctx, block.Article)
		if err != nil {
			return nil, err
		} else if d == nil {
			continue
		}
		row := blockedRow{Document: d, Requests: block.Requests}
		if block.Requests > 0 && block.Category < ad.NumCategories {
			row.Category = categoryLabels[block.Category]
		}
		for screen := range screens {
			if v := screen.Judge(d.Risk); v.Blocked && v.Probability > row.Chance {
				row.Blocked, row.Chance, row.Category, row.Politics = true, v.Probability, categoryLabels[v.Category], v.Category == ad.CategoryPolitics
			}
		}
		rows = append(rows, row)
	}
	return rows, nil
}

type blockedPage struct {
	Scope      *scope
	Verdicts   bool // the list is of people's verdicts
	Rows       []blockedRow
	Pager      pager
	Blocking   engine.Blocking
	Articles   int
	Unread     int64
	Judged     int
	Categories []option
	Freshness  freshness
}

func (a *analysis) showBlocked(r *request) error {
	v := blockedPage{Verdicts: r.form.text("show") == "verdicts", Freshness: newFreshness()}
	var err error
	if v.Scope, err = a.scope(r); err != nil {
		return err
	}
	all, err := recent(r, a.sums, &v.Freshness, "blocked "+v.Scope.ID, func(ctx context.Context) (blockedArticles, error) { return a.readBlocked(ctx, v.Scope.ID) })
	if err != nil {
		return err
	}
	v.Blocking, v.Articles, v.Unread = v.Scope.report().Blocking, len(all.blocks), all.requests[0]
	if v.Judged, err = a.Store.CountJudgedArticles(r.Context()); err != nil {
		return err
	}
	var listed []store.Block
	if listed, v.Pager = paginate(r, all.blocks, articlesInPage); v.Verdicts {
		listed, v.Pager = nil, pageOf(r, v.Judged, articlesInPage)
		ids, err := a.Store.JudgedArticles(r.Context(), v.Pager.First-1, articlesInPage)
		if err != nil {
			return err
		}
		for _, id := range ids {
			listed = append(listed, store.Block{Article: id, Category: ad.NumCategories, Requests: all.requests[id]})
		}
	}
	if v.Rows, err = a.blockedRows(r.Context(), v.Scope, listed); err != nil {
		return err
	}
	for c := range ad.CategoryPolitics {
		v.Categories = append(v.Categories, option{c.String(), categoryLabels[c]})
	}
	if !r.form.Has("category") {
		r.form.Set("category", ad.CategoryOther.String())
	}
	return r.render(page{
		Template: "blocked", Title: "Blocked articles", Section: "blocked", Assets: []string{"figures.css"}, Data: v,
		Lead: "adloop keeps ads off articles that it finds unsafe. Your verdict outranks the model's, takes effect at once, and can be undone.",
	})
}

// judgeArticle takes an article by its id from a row of the list, or by its address.
func (a *analysis) judgeArticle(r *request) error {
	back := linkTo("/console/blocked", "campaign", r.form.text("campaign"), "show", r.form.text("show"), "page", r.form.text("page"))
	address, err := ad.ParseAddress(r.form.text("url"))
	if id := r.form.whole("article"); id != nil {
		var d *ad.Document
		if d, err = a.Store.Document(r.Context(), ad.ArticleID(*id)); err != nil {
			return err
		} else if d == nil {
			return ad.Errorf(ad.NotFound, "there is no such article")
		}
		address = ad.Address{ID: d.ID, URL: d.URL}
	} else if err != nil {
		r.form.fail("url", "enter the article's whole address, such as https://example.com/news/story")
		return a.showBlocked(r)
	} else {
		back = linkTo("/console/blocked", "show", "verdicts")
	}
	var label *ad.SafetyLabel
	message := "Your verdict is undone, and the model judges this article again."
	switch r.form.text("verdict") {
	case "allow":
		label, message = &ad.SafetyLabel{}, "The article now counts as safe."
	case "block":
		category, err := ad.ParseCategory(cmp.Or(r.form.text("category"), ad.CategoryOther.String()))
		if err != nil {
			return err
		}
		label = &ad.SafetyLabel{Unsafe: true, Category: category.String()}
		message = "The article is now blocked for every campaign that keeps away from “" + categoryLabels[category] + "”."
	case "undo":
	default:
		return ad.Errorf(ad.Invalid, "say whether to allow or block the article")
	}
	if err := a.apply(r.Context(), a.Store.SetVerdict(r.Context(), address.ID, a.Engine.Verdict(address, label))); err != nil {
		return err
	}
	return r.done(back, message)
}
