package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/creative"
	"github.com/adloop/adloop/internal/decide"
	"github.com/adloop/adloop/internal/lm"
)

// A Previewer writes and judges a campaign's drafts as a server would, but keeps and serves none.
type Previewer struct {
	Program *creative.Program // the live one at first
	Drafts  int               // for each article; the campaign's number at first

	store    Store
	language *lm.Services
	models   *decide.Models
	pool     *decide.Snapshot
}

// NewPreviewer loads a campaign and the live models.
func NewPreviewer(ctx context.Context, store Store, language *lm.Services, campaignID string) (*Previewer, error) {
	record, recordErr := store.CampaignRecord(ctx, campaignID)
	models, modelsErr := readModels(ctx, store)
	programs, programsErr := readPrograms(ctx, store)
	if err := cmp.Or(recordErr, modelsErr, programsErr); err != nil {
		return nil, err
	}
	pool, err := decide.NewPool(record.Campaign, record.Candidates, models)
	if err != nil {
		return nil, err
	} else if !slices.ContainsFunc(record.Campaign.Anchors, editableBy(language)) {
		return nil, ad.Errorf(ad.Invalid, "no anchor of %s has a {topic|fallback} slot, so only a language model can edit them; name one with --llm-url and --llm-model", campaignID)
	}
	counts := decide.Counts{}.With(record.Counts)
	return &Previewer{
		Program: programs.live, Drafts: cmp.Or(*record.Campaign.Generate, ad.DefaultGenerate), store: store, language: language, models: models,
		pool: decide.NewSnapshot(pool, counts, decide.SiteRate(counts.Totals()), 1),
	}, nil
}

// A Preview is each step's output for one article.
type Preview struct {
	URL        string             `json:"url,omitempty"`
	Title      string             `json:"title"`
	Text       string             `json:"text,omitempty"`
	Skipped    string             `json:"skipped,omitempty"` // why nothing is written for the article
	Strategist *creative.Strategy `json:"strategist"`
	Candidates []PreviewedDraft   `json:"candidates"`
}

// What becomes of a draft that is not stored.
const (
	Duplicate = "duplicate"
	Failed    = "failed" // the model gave no valid reply
)

// A PreviewedDraft is one draft, and what would become of it.
type PreviewedDraft struct {
	AnchorID string         `json:"anchor_id"`
	Anchor   string         `json:"anchor"`
	Rewrite  *creative.Copy `json:"rewrite"`
	Critic   *creative.Copy `json:"critic"`
	ad.Creative
	Passed  bool    `json:"passed"` // the hard rules and the safety model
	Status  string  `json:"status"` // the one that it would get, or Duplicate or Failed
	Reason  string  `json:"reason"`
	Quality float64 `json:"quality"`
}

// Suits reports whether the campaign would write for a stored article.
func (p *Previewer) Suits(d *ad.Document) bool { return !p.pool.Gate.Screen.Judge(d.Risk).Blocked }

// Preview writes for a document's page, URL and label. An invalid reply fails only its own draft, unless no draft is left.
func (p *Previewer) Preview(ctx context.Context, given *ad.Document) (Preview, error) {
	reader := Reader{safety: p.models.Safety, now: time.Now()}
	article := reader.analyse(ad.Address{URL: given.URL}, given.Page, given.Supplied)
	article.Label = given.Label
	reader.screen(article)
	shown := Preview{URL: article.URL, Title: article.Page.Title, Text: article.Page.Text, Candidates: []PreviewedDraft{}}
	if verdict := p.pool.Gate.Screen.Judge(article.Risk); verdict.Blocked {
		shown.Skipped = "the article is unsafe for this campaign (" + verdict.Category.String() + ")"
		return shown, nil
	} else if article.State != ad.Read {
		shown.Skipped = "the article is not in English, so it cannot be screened"
		return shown, nil
	}
	d, err := newDrafter(ctx, p.store, p.language, p.pool, p.models, article)
	if err != nil {
		return shown, err
	}
	script, err := d.write(ctx, slices.Repeat([]*creative.Program{p.Program}, p.Drafts))
	if err == nil && needsJudge(p.models, p.language) {
		err = d.consult(ctx, script)
	}
	if strategy, ok := script.Strategies[p.Program.Version]; ok {
		shown.Strategist = &strategy
	}
	for _, a := range script.Attempts {
		shown.Candidates = append(shown.Candidates, d.preview(a))
	}
	return shown, err
}

func (d *drafter) preview(a creative.Attempt) PreviewedDraft {
	shown := PreviewedDraft{AnchorID: a.Anchor.ID, Anchor: a.Anchor.Creative().Text, Rewrite: a.Rewrite, Critic: a.Critic}
	if a.Draft == nil {
		shown.Status, shown.Reason = Failed, a.Err.Error()
		return shown
	}
	ruling, repeated := d.admit(*a.Draft)
	shown.Creative, shown.Passed, shown.Quality = a.Draft.Creative, ruling.Outcome != creative.Block, ruling.Quality
	shown.Status, shown.Reason = string(statusOf[ruling.Outcome]), cmp.Or(ruling.Reason, "is good enough to skip review")
	if repeated && shown.Passed {
		shown.Status, shown.Reason = Duplicate, "repeats a text that the campaign has had, or an earlier draft"
	}
	return shown
}
