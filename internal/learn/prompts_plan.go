package learn

import (
	"cmp"
	"context"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/creative"
	"github.com/adloop/adloop/internal/lm"
)

// A plan is all that a compilation reads. It is stored until the compilation ends, so that one that
// resumes asks the same questions, whatever has arrived meanwhile, and finds their answers in the cache.
type plan struct {
	planSettings
	Made               time.Time
	Safety, Quality    int // versions
	Approvals          int64
	Campaigns          map[string]*ad.Campaign
	Search, Validation []task
	Approved           []creative.Example // newest first
	Notes              []note
}

// planSettings are what a stored plan must share with the run that resumes it.
type planSettings struct {
	Live, Calls int
	Seed        uint64
	Model       string
	Critic      bool
}

// A task is an article to write for.
type task struct {
	CampaignID string
	Page       ad.Page
}

// A note is what a reviewer said of an edit.
type note struct {
	Anchor   string `json:"anchor,omitempty"`
	Edit     string `json:"edit"`
	Approved bool   `json:"approved"`
	Note     string `json:"note,omitempty"`
}

// Sizes of a compilation with the default budget. A smaller budget has fewer articles.
const (
	searchTasks, validationTasks = 16, 24
	fewestTasks                  = 3 // of each
	draftsPerTask                = 2
	mostExamples, mostNotes      = 24, 20
	articlesSampled              = 400
)

// planKept ends a compilation that the endpoint keeps failing on.
const planKept = 14 * day

// planName keeps a server from taking over a command's compilation.
func (l Learner) planName() string {
	if l.Language.Budget == nil {
		return "compilation by command"
	}
	return "compilation by server"
}

// resumePlan returns the stored plan, or stores a new one.
func (l Learner) resumePlan(ctx context.Context, live ad.Model, approvals int64) (*plan, error) {
	settings := planSettings{live.Version, cmp.Or(l.Calls, DefaultCalls), l.Seed, l.Language.Writer.Name(), l.Language.Critic}
	stored, err := l.Store.Setting(ctx, l.planName())
	p := &plan{}
	if err != nil || json.Unmarshal([]byte(stored), p) == nil && p.planSettings == settings && l.Now().Sub(p.Made) < planKept {
		return p, err
	}
	p = &plan{planSettings: settings, Made: l.Now(), Approvals: approvals, Campaigns: map[string]*ad.Campaign{}}
	if err := l.fillPlan(ctx, p); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	return p, l.Store.SetSetting(ctx, l.planName(), string(encoded))
}

func (l Learner) fillPlan(ctx context.Context, p *plan) error {
	safety, safetyErr := l.Store.LiveModel(ctx, ad.SafetyLoop)
	quality, qualityErr := l.Store.LiveModel(ctx, ad.QualityLoop)
	verdicts, verdictsErr := Verdicts(ctx, l.Store)
	if err := cmp.Or(safetyErr, qualityErr, verdictsErr); err != nil {
		return err
	}
	p.Safety, p.Quality = safety.Version, quality.Version
	slices.Reverse(verdicts)
	tasks, err := l.tasks(ctx, p, verdicts)
	if err != nil {
		return err
	} else if len(tasks) < 2*fewestTasks {
		return ad.Errorf(ad.Invalid, "%d safe articles suit a campaign that generates, and compiling needs %d; adloop import articles adds them", len(tasks), 2*fewestTasks)
	}

	share := min(float64(p.Calls)/DefaultCalls*(1+draftsPerTask)/float64(p.callsPerTask(l.Language)), 2)
	validated := min(max(int(share*validationTasks), fewestTasks), len(tasks)*3/5)
	searched := min(max(int(share*searchTasks), fewestTasks), len(tasks)-validated)
	p.Validation, p.Search = tasks[:validated], tasks[validated:validated+searched]
	used := map[string]*ad.Campaign{}
	for _, t := range tasks[:validated+searched] {
		used[t.CampaignID] = p.Campaigns[t.CampaignID]
	}
	p.Campaigns = used
	return l.addVerdicts(ctx, p, slices.DeleteFunc(verdicts, func(v Verdict) bool {
		title := v.Brief.Article.Title
		return title != "" && slices.ContainsFunc(p.Validation, func(t task) bool { return t.Page.Title == title })
	}))
}

// callsPerTask returns the most calls that one article takes, unless a reply is invalid.
func (p *plan) callsPerTask(language *lm.Services) int {
	return 1 + draftsPerTask*(1+int(oneIf(p.Critic))+int(oneIf(language.Judge != nil)))
}

// tasks pairs distinct articles with campaigns that may appear on them. Those that nobody has reviewed an
// edit for come first, since validation takes the first, and the search may use no verdict on those.
func (l Learner) tasks(ctx context.Context, p *plan, verdicts []Verdict) (tasks []task, err error) {
	campaigns, campaignsErr := l.Store.Campaigns(ctx)
	documents, documentsErr := l.Store.LatestDocuments(ctx, articlesSampled)
	if err := cmp.Or(campaignsErr, documentsErr); err != nil {
		return nil, err
	}
	campaigns = slices.DeleteFunc(campaigns, func(c *ad.Campaign) bool { return *c.Generate == 0 })
	rng := rand.New(rand.NewPCG(p.Seed, 0))
	rng.Shuffle(len(campaigns), func(i, j int) { campaigns[i], campaigns[j] = campaigns[j], campaigns[i] })
	slices.SortFunc(documents, func(a, b *ad.Document) int { return cmp.Compare(a.ID, b.ID) })
	rng.Shuffle(len(documents), func(i, j int) { documents[i], documents[j] = documents[j], documents[i] })

	taken := map[string]bool{}
	for _, d := range documents {
		name := cmp.Or(d.Page.Title, lm.Excerpt(d.Page.Text, 200))
		for i := 0; i < len(campaigns) && !taken[name]; i++ {
			c := campaigns[(len(tasks)+i)%len(campaigns)]
			if screen, _ := c.Safety.Screen(); !screen.Judge(d.Risk).Blocked { // a stored campaign has been checked
				p.Campaigns[c.ID], taken[name] = c, true
				tasks = append(tasks, task{c.ID, ad.Page{Title: d.Page.Title, Text: lm.Excerpt(d.Page.Text, creative.ArticleBytes)}})
			}
		}
	}
	reviewed := map[string]bool{}
	for _, v := range verdicts {
		reviewed[v.Brief.Article.Title] = v.Brief.Article.Title != ""
	}
	slices.SortStableFunc(tasks, func(a, b task) int { return cmp.Compare(oneIf(reviewed[a.Page.Title]), oneIf(reviewed[b.Page.Title])) })
	return tasks, nil
}

// addVerdicts takes the newest approved edits as examples, and the newest notes. Rejections without a note fill the room that is left.
func (l Learner) addVerdicts(ctx context.Context, p *plan, verdicts []Verdict) error {
	var bare []note
	for _, v := range verdicts {
		n := note{v.Anchor.Text, lm.Excerpt(v.Text, 200), v.Approved, lm.Excerpt(strings.Join(v.Notes, "; "), 200)}
		if n.Note != "" && len(p.Notes) < mostNotes {
			p.Notes = append(p.Notes, n)
		} else if !v.Approved && len(bare) < mostNotes {
			bare = append(bare, n)
		}
		if !v.Approved || v.Anchor.Text == "" || len(p.Approved) == mostExamples {
			continue
		}
		found, err := l.Store.Documents(ctx, []ad.ArticleID{v.Article})
		if err != nil {
			return err
		} else if len(found) > 0 {
			v.Brief.Article.Text = lm.Excerpt(found[0].Page.Text, creative.ArticleBytes)
		}
		p.Approved = append(p.Approved, v.Example)
	}
	p.Notes = append(p.Notes, bare[:min(len(bare), mostNotes-len(p.Notes))]...)
	return nil
}
