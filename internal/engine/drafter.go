package engine

import (
	"context"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/creative"
	"github.com/adloop/adloop/internal/decide"
	"github.com/adloop/adloop/internal/lm"
	"github.com/adloop/adloop/internal/text"
)

// hasWriter reports whether a language model writes the drafts. Otherwise the slot writer does.
func hasWriter(language *lm.Services) bool { return language != nil && language.Writer != nil }

func editableBy(language *lm.Services) func(ad.Anchor) bool {
	return func(a ad.Anchor) bool { return hasWriter(language) || creative.SlotWriter{}.CanEdit(a) }
}

func gateFor(c *ad.Campaign, models *decide.Models) creative.Gate {
	gate := creative.GateOf(c, models.Safety, models.Quality)
	gate.Overruled = models.Overruled
	return gate
}

// A drafter writes and judges the drafts of one campaign for one article. It stores none of them.
type drafter struct {
	language   *lm.Services
	account    lm.Account
	article    *ad.Document
	models     *decide.Models
	gate       creative.Gate
	brief      creative.Brief
	parents    map[string]int32          // the numbers of the brief's anchors, by id
	strategies map[int]creative.Strategy // from an earlier attempt
	known      map[string]bool           // the normalised texts that the campaign has had
}

func newDrafter(ctx context.Context, store Candidates, language *lm.Services, pool *decide.Snapshot, models *decide.Models, article *ad.Document) (*drafter, error) {
	c := pool.Campaign
	d := &drafter{
		language: language, account: lm.Account{CampaignID: c.ID, Purpose: ad.ForWriting}, article: article, models: models,
		gate: gateFor(c, models), brief: creative.BriefOf(c, article.Page), parents: map[string]int32{}, known: map[string]bool{},
	}
	d.brief.Safe, d.brief.Known = d.gate.Safe, func(t string) bool { return d.known[text.Normalise(t)] }
	for _, candidate := range pool.AnchorsToEdit(&article.Article, editableBy(language)) {
		anchor, _ := c.Anchor(candidate.AnchorID)
		d.brief.Anchors, d.parents[anchor.ID] = append(d.brief.Anchors, anchor), candidate.Number
	}
	texts, err := store.Texts(ctx, c.ID)
	for _, t := range texts {
		d.known[text.Normalise(t)] = true
	}
	return d, err
}

// writerName is stored with each candidate.
func (d *drafter) writerName() string {
	if hasWriter(d.language) {
		return d.language.Writer.Name()
	}
	return creative.SlotWriter{}.Name()
}

// write makes a draft with each program, or that many with the slot writer. There may be drafts beside an error.
func (d *drafter) write(ctx context.Context, programs []*creative.Program) (script creative.Script, err error) {
	if hasWriter(d.language) {
		return creative.ModelWriter{Chat: d.language.WriterFor(d.account), Critic: d.language.Critic, Known: d.strategies}.Write(ctx, d.brief, programs)
	}
	drafts, err := creative.SlotWriter{}.Write(ctx, d.brief, len(programs))
	for _, draft := range drafts {
		script.Attempts = append(script.Attempts, creative.Attempt{Anchor: draft.Anchor, Draft: &draft})
	}
	return script, err
}

// needsJudge reports whether Ĉ comes from a language model that can be asked.
func needsJudge(models *decide.Models, language *lm.Services) bool {
	return models.Quality.Judge() != "" && models.Quality.Judge() == language.JudgeName()
}

// consult gives the script's drafts the judge's opinion, up to the first that it fails on.
func (d *drafter) consult(ctx context.Context, script creative.Script) (err error) {
	judge := d.language.JudgeFor(lm.Account{CampaignID: d.account.CampaignID, Purpose: ad.ForJudging})
	for _, a := range script.Attempts {
		if a.Draft != nil && err == nil {
			a.Draft.Judgement, err = d.gate.Consult(ctx, judge, *a.Draft, d.article.Page)
		}
	}
	return err
}

// admit returns the gate's ruling, and whether the draft repeats a text that the campaign has had or that an earlier draft may give it.
func (d *drafter) admit(draft creative.Draft) (ruling creative.Ruling, repeated bool) {
	ruling, repeated = forBrand(d.gate.Admit(draft, d.article.Page), d.models, d.gate.Rules.Brand), d.brief.Known(draft.Text)
	if ruling.Outcome != creative.Block {
		d.known[text.Normalise(draft.Text)] = true
	}
	return ruling, repeated
}
