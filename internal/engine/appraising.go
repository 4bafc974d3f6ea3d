package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
	"github.com/adloop/adloop/internal/lm"
)

// embedBatch is how many articles are embedded, and stored, at once.
const embedBatch = 64

// appraise gives candidates and articles the vectors and judgements that they lack, until none do or the models must wait.
// Meanwhile they are served as they are: vectors of two embedders merely never match.
func (e *Engine) appraise(ctx context.Context) error {
	for ctx.Err() == nil {
		candidatesErr := e.appraiseCampaigns(ctx)
		if candidatesErr != nil || !e.services.embedding.ready(e.options.Now()) {
			return candidatesErr
		}
		ids := e.articles.takeUnembedded(embedBatch)
		if len(ids) == 0 {
			break
		}
		if err := e.embedArticles(ctx, ids); err != nil || !e.services.embedding.ready(e.options.Now()) {
			e.articles.returnUnembedded(ids)
			return err
		}
	}
	return nil
}

// embedArticles does nothing while the embedder must wait.
func (e *Engine) embedArticles(ctx context.Context, ids []ad.ArticleID) error {
	if len(ids) == 0 || !e.services.embedding.ready(e.options.Now()) {
		return nil
	}
	e.embedding.Lock() // so that no text is asked for twice
	defer e.embedding.Unlock()
	articles, err := e.store.Documents(ctx, ids)
	if articles = slices.DeleteFunc(articles, func(d *ad.Document) bool { return !e.articles.lacksVector(&d.Article) }); len(articles) == 0 {
		return err
	}
	pages := make([]ad.Page, len(articles))
	for i, d := range articles {
		pages[i] = d.Page
	}
	vectors, err := e.embed(ctx, pages)
	if vectors == nil {
		return err
	}
	return errors.Join(e.store.SetEmbeddings(ctx, articles, vectors), e.Sync(ctx))
}

// embed returns no vectors, and no error, if the embedder fails.
func (e *Engine) embed(ctx context.Context, pages []ad.Page) ([]ad.Embedded, error) {
	done := e.services.embedding.watch(e.options.Log)
	vectors, err := e.options.Language.Embed(ctx, pages)
	done()
	if err != nil {
		vectors = nil
	}
	return vectors, e.services.embedding.note(err, e.options.Now(), e.options.Log)
}

// dropForeignVectors drops those of candidates' texts that another embedder made.
func (e *Engine) dropForeignVectors(record *ad.CampaignRecord) {
	for i := range record.Candidates {
		if c := &record.Candidates[i]; c.Embedded != nil && (c.Embedded.Sketch.Space() != e.articles.space || c.Status == ad.Blocked) {
			c.Embedded = nil
		}
	}
}

func (e *Engine) lacksVector(c *ad.Candidate) bool { return e.articles.space != 0 && c.Embedded == nil }

func (e *Engine) lacksOrigin(c *ad.Candidate) bool {
	return c.Origin != nil && c.Origin.Sketch.Space() != e.articles.space
}

func (e *Engine) lacksJudgement(c *ad.Candidate, models *decide.Models) bool {
	return needsJudge(models, e.options.Language) && c.Judgement.Judge != models.Quality.Judge()
}

func (e *Engine) lackingAppraisal(record *ad.CampaignRecord, models *decide.Models) (lacking []*ad.Candidate) {
	for i := range record.Candidates {
		if c := &record.Candidates[i]; c.Status != ad.Blocked && (e.lacksVector(c) || e.lacksOrigin(c) || e.lacksJudgement(c, models)) {
			lacking = append(lacking, c)
		}
	}
	return lacking
}

// noteLacking marks what a campaign that has just been read is waiting for.
func (e *Engine) noteLacking(c *campaign, record *ad.CampaignRecord, models *decide.Models) {
	lacking := e.lackingAppraisal(record, models)
	c.unembedded.Store(slices.ContainsFunc(lacking, func(c *ad.Candidate) bool { return e.lacksVector(c) || e.lacksOrigin(c) }))
	c.unjudged.Store(slices.ContainsFunc(lacking, func(c *ad.Candidate) bool { return e.lacksJudgement(c, models) }))
}

// appraiseCampaigns goes once through the campaigns, about a batch of candidates at a time.
func (e *Engine) appraiseCampaigns(ctx context.Context) error {
	var batch []*ad.Candidate
	brands := map[string]string{}
	for id, c := range *e.campaigns.Load() {
		if now := e.options.Now(); (!c.unembedded.Load() || !e.services.embedding.ready(now)) && (!c.unjudged.Load() || !e.services.judging.ready(now)) {
			continue
		}
		record, err := e.store.CampaignRecord(ctx, id)
		if err != nil {
			return err
		}
		e.dropForeignVectors(&record)
		if brands[id], batch = record.Campaign.Brand, append(batch, e.lackingAppraisal(&record, e.models.Load())...); len(batch) >= embedBatch {
			if err := e.appraiseCandidates(ctx, batch, brands); err != nil {
				return err
			}
			batch = nil
		}
	}
	return e.appraiseCandidates(ctx, batch, brands)
}

func (e *Engine) appraiseCandidates(ctx context.Context, candidates []*ad.Candidate, brands map[string]string) error {
	changed, err := e.embedCandidates(ctx, candidates)
	for _, c := range candidates {
		if err != nil || !e.lacksJudgement(c, e.models.Load()) || !e.services.judging.ready(e.options.Now()) {
			continue
		}
		question := lm.Case{Brand: brands[c.CampaignID], Text: c.Text}
		if c.Origin != nil {
			question.Article = c.Origin.Title
		}
		judgement, failure := lm.Judge(ctx, e.options.Language.JudgeFor(lm.Account{CampaignID: c.CampaignID, Purpose: ad.ForJudging}), question)
		if err = e.services.judging.note(failure, e.options.Now(), e.options.Log); failure == nil {
			c.Judgement, changed = judgement, true
		}
	}
	if err != nil || !changed {
		return err
	}
	return errors.Join(e.store.SetAppraisals(ctx, candidates), e.Sync(ctx))
}

// embedCandidates fills in the vectors of candidates' texts and of their origins. The articles that they were written
// for get theirs too, so that an edit goes on fitting its own. One that is no longer stored goes by its title.
func (e *Engine) embedCandidates(ctx context.Context, candidates []*ad.Candidate) (changed bool, err error) {
	var origins []ad.ArticleID
	for _, c := range candidates {
		if e.lacksOrigin(c) && !slices.Contains(origins, c.Origin.Article) {
			origins = append(origins, c.Origin.Article)
		}
	}
	if err := e.embedArticles(ctx, origins); err != nil || !e.services.embedding.ready(e.options.Now()) {
		return false, err
	}
	articles, err := e.store.Documents(ctx, origins)
	if err != nil {
		return false, err
	}
	var pages []ad.Page
	var fill []func(ad.Embedded)
	for _, c := range candidates {
		if e.lacksVector(c) {
			pages, fill = append(pages, ad.Page{Text: c.Text}), append(fill, func(v ad.Embedded) { c.Embedded = &v })
		}
		if e.lacksOrigin(c) {
			page := ad.Page{Title: c.Origin.Title}
			if i := slices.IndexFunc(articles, func(d *ad.Document) bool { return d.ID == c.Origin.Article }); i >= 0 {
				page = articles[i].Page
			}
			pages, fill = append(pages, page), append(fill, func(v ad.Embedded) { c.Origin.Embedder, c.Origin.Sketch = v.Embedder, v.Sketch })
		}
	}
	if pages == nil {
		return false, nil
	}
	vectors, err := e.embed(ctx, pages)
	for i, v := range vectors {
		fill[i](v)
	}
	return vectors != nil, err
}
