package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/lm"
	"github.com/adloop/adloop/internal/store"
)

// A sampleResult sums up what a model wrote for several articles.
type sampleResult struct {
	Drafts   int              `json:"drafts"` // asked for, valid or not
	Passed   int              `json:"passed"`
	Distinct int              `json:"distinct"`
	PassRate float64          `json:"pass_rate"`
	Quality  float64          `json:"mean_quality"` // of those that passed
	Articles []engine.Preview `json:"articles"`
}

func (f *generateFlags) runSample(ctx context.Context, a *app, db *store.Store, previewer *engine.Previewer) error {
	articles, err := db.LatestDocuments(ctx, 3*f.sample)
	if err != nil {
		return err
	}
	if articles = slices.DeleteFunc(articles, func(d *ad.Document) bool { return !previewer.Suits(d) }); len(articles) == 0 {
		return ad.Errorf(ad.Invalid, "no stored article suits the campaign; adloop import articles adds some")
	}
	articles = articles[:min(len(articles), f.sample)]
	progress, finish := a.progress("writing")
	defer finish()
	var r sampleResult
	for i, article := range articles {
		preview, err := previewer.Preview(ctx, article)
		if lm.CauseOf(err).OfOneReply() {
			preview.Skipped, r.Drafts = err.Error(), r.Drafts+previewer.Drafts-len(preview.Candidates)
		} else if err != nil {
			return err
		}
		r.add(preview)
		progress(float64(i+1) / float64(len(articles)))
	}
	finish()
	return a.print(r, r.show)
}

func (r *sampleResult) add(p engine.Preview) {
	for _, c := range p.Candidates {
		if r.Drafts++; c.Passed {
			r.Passed++
			r.Quality += (c.Quality - r.Quality) / float64(r.Passed)
			r.Distinct += int(oneIf(c.Status != engine.Duplicate))
		}
	}
	p.Text, r.PassRate = "", float64(r.Passed)/float64(max(r.Drafts, 1))
	r.Articles = append(r.Articles, p)
}

func (r *sampleResult) show(s sheet) {
	for _, p := range r.Articles {
		showPreview(s, &p)
		s.row()
	}
	s.row("Articles", len(r.Articles))
	s.row("Drafts", r.Drafts)
	s.row("Passed the gate", fmt.Sprintf("%d (%s), %d of them new", r.Passed, percent(r.PassRate, 0), r.Distinct))
	s.row("Their mean quality", fmt.Sprintf("%.2f", r.Quality))
}
