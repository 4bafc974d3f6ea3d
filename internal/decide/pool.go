// Package decide turns a request and an immutable snapshot of a campaign into a decision.
// It does no I/O and reads no clock, so serving, replay and simulation share it.
package decide

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/adloop/adloop/bandit"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/model"
	"github.com/adloop/adloop/internal/text"
	"github.com/adloop/adloop/internal/vec"
)

// MaxEdits is the most generated candidates, pending or approved, that a campaign has at once.
const MaxEdits = 64

// fitCosine is how close an article must be to the one that a candidate was written for.
const fitCosine = 0.3

// Models are the live versions of what the loops learned. A nil Quality or Clicks knows nothing.
type Models struct {
	Safety  *model.Safety
	Quality *model.Quality
	Clicks  *model.Clicks
	Weights *model.Weights

	SafetyVersion, QualityVersion, ClicksVersion, WeightsVersion int

	Overruled bool            // people have rejected too much of what Quality passed
	Brands    map[string]bool // in lower case, those whose drafts Quality may pass; nil for all
}

// Equal reports whether two sets of models would judge and rank alike. A version never changes.
func (m *Models) Equal(o *Models) bool {
	return m.EqualButForBrands(o) && (m.Brands == nil) == (o.Brands == nil) && maps.Equal(m.Brands, o.Brands)
}

// EqualButForBrands is Equal for a brand that both trust or both do not.
func (m *Models) EqualButForBrands(o *Models) bool {
	versions := func(m *Models) [4]int {
		return [...]int{m.SafetyVersion, m.QualityVersion, m.ClicksVersion, m.WeightsVersion}
	}
	return versions(m) == versions(o) && m.Overruled == o.Overruled
}

// A Pool is a campaign's settings and candidates, with all that does not depend on clicks worked out.
// It is immutable.
type Pool struct {
	// What every decision reads comes first, and is copied from the settings: among many campaigns, none is in the processor's cache.
	Campaign          *ad.Campaign
	Limits            *ad.Limits
	ID, Brand         string
	version           string
	holdout           float64
	paused, generates bool
	start, over       time.Time
	clicks            *model.Clicks
	members           []member        // the anchors in the campaign's order, then the approved edits, oldest first
	ads               []*ad.Candidate // of the members
	anchors           int
	Gate              Gate

	policy  Policy
	pending []member
	numbers []int32                // of the members
	slanted [ad.MaxTopics + 1]bool // the topics on which the click model expects other ratios
	centre  float64                // mean log ratio of the members; only their differences count
}

type member struct {
	*ad.Candidate
	sketch    vec.Sketch
	embedded  *vec.Sketch // by an endpoint's model, if it has been
	anchor    int         // the place in members of the anchor that an edit is of
	added     []uint32    // the terms that an edit adds to its anchor
	named     bool        // they include a name, such as a city
	prior     model.ClickPrior
	ownPrior  float64 // the advertiser's ratio, which replaces the model's; 0 if none
	quality   float64
	duplicate bool
}

// Check completes a campaign and checks all of it, its policy included.
func Check(c *ad.Campaign) error {
	if err := c.Complete(); err != nil {
		return err
	}
	rule, err := bandit.Parse(c.Policy)
	if err != nil {
		return ad.Errorf(ad.Invalid, "policy: %v", err)
	}
	c.Policy = rule.String()
	return checkKeywords(c)
}

// NewPool prepares a checked campaign and its numbered candidates, oldest first.
func NewPool(c *ad.Campaign, candidates []ad.Candidate, models *Models) (*Pool, error) {
	policy, policyErr := PolicyOf(c, models)
	screen, screenErr := c.Safety.Screen()
	start, over, flightErr := c.Flight()
	if err := cmp.Or(policyErr, screenErr, flightErr); err != nil {
		return nil, fmt.Errorf("campaign %s: %w", c.ID, err)
	}
	p := &Pool{
		Campaign: c, Gate: newGate(c, screen), Limits: c.Limits(), policy: policy, start: start, over: over, clicks: models.Clicks,
		ID: c.ID, Brand: c.Brand, holdout: *c.Holdout, paused: c.Paused, generates: *c.Generate > 0,
		version: fmt.Sprintf("%ss%d q%d c%d", policy, models.SafetyVersion, models.QualityVersion, models.ClicksVersion),
		members: make([]member, 0, len(candidates)),
	}
	for _, anchor := range c.Anchors {
		i := slices.IndexFunc(candidates, func(c ad.Candidate) bool {
			return c.Parent == 0 && c.AnchorID == anchor.ID && c.Status == ad.Approved
		})
		if i >= 0 {
			m := p.newMember(&candidates[i], models)
			m.ownPrior = anchor.Prior
			p.add(m)
		}
	}
	p.anchors = len(p.members)
	for i := range candidates {
		p.addEdit(&candidates[i], models)
	}
	p.settle()
	return p, nil
}

// settle works out what depends on all the members.
func (p *Pool) settle() {
	p.markDuplicates()
	for i := range p.members {
		p.centre += p.members[i].logRatio(0) / float64(len(p.members))
		for topic := range p.slanted {
			p.slanted[topic] = p.slanted[topic] || p.members[i].logRatio(ad.Topic(topic)) != p.members[i].logRatio(0)
		}
	}
}

// newMember takes what it needs of the candidate's vector, and drops that to save memory.
func (p *Pool) newMember(c *ad.Candidate, models *Models) member {
	m := member{Candidate: c, sketch: vec.NewSketch(text.Embed("", c.Text))}
	input := model.QualityInput{Text: c.Text, Brand: p.Campaign.Brand, Judgement: c.Judgement}
	if c.Origin != nil {
		input.Article = c.Origin.Title
	}
	if c.Embedded != nil {
		input.Embedding, m.embedded, c.Embedded = c.Embedded.Embedding, new(c.Embedded.Sketch), nil
	}
	m.quality = models.Quality.Predict(input)
	return m
}

func (p *Pool) add(m member) {
	m.prior = p.clicks.Prior(model.ClickCreativeOf(m.Candidate))
	p.members, p.ads, p.numbers = append(p.members, m), append(p.ads, m.Candidate), append(p.numbers, m.Number)
}

// find returns the place in members of the candidate with a number.
func (p *Pool) find(number int32) (m int, found bool) {
	if m = int(number) - 1; m >= 0 && m < len(p.numbers) && p.numbers[m] == number { // as it is until the anchors change
		return m, true
	}
	m = slices.Index(p.numbers, number)
	return max(m, 0), m >= 0
}

// similarity returns the cosine of the member's text with an article, by whichever embedder the article has.
func (m *member) similarity(article *ad.Article) float64 {
	if m.embedded != nil && m.embedded.Space() == article.Sketch.Space() {
		return m.embedded.Cosine(&article.Sketch)
	}
	return m.sketch.Cosine(&article.Sketch)
}

// likeness returns the cosine of two members' texts, by the best embedder that both have.
func (m *member) likeness(other *member) float64 {
	if m.embedded != nil && other.embedded != nil && m.embedded.Space() == other.embedded.Space() {
		return m.embedded.Cosine(other.embedded)
	}
	return m.sketch.Cosine(&other.sketch)
}

// addEdit adds a generated candidate, unless its anchor is out of service.
func (p *Pool) addEdit(c *ad.Candidate, models *Models) {
	parent, ok := p.find(c.Parent)
	if !ok || c.Origin == nil || c.Status != ad.Approved && c.Status != ad.Pending || p.Edits() == MaxEdits {
		return
	}
	m, inAnchor := p.newMember(c, models), text.Terms(p.members[parent].Text)
	m.anchor, m.added = parent, slices.DeleteFunc(text.Terms(c.Text), func(t uint32) bool { return slices.Contains(inAnchor, t) })
	m.named = slices.ContainsFunc(text.AppendStems(nil, c.Text), func(s text.Stem) bool { return s.Capital && slices.Contains(m.added, s.Hash) })
	if c.Status == ad.Approved {
		p.add(m)
	} else {
		p.pending = append(p.pending, m)
	}
}

func (p *Pool) markDuplicates() {
	oldest := map[ad.Creative]*member{}
	for i := range p.members {
		m := &p.members[i]
		look := ad.Creative{Text: cmp.Or(text.Normalise(m.Text), m.Text), ImageURL: m.ImageURL, Layout: m.Layout}
		switch twin := oldest[look]; {
		case twin == nil:
			oldest[look] = m
		case twin.Number < m.Number:
			m.duplicate = true
		default:
			twin.duplicate, oldest[look] = true, m
		}
	}
}

// Version names the policy with all that it depends on but the counts.
func (p *Pool) Version() string { return p.version }

// DefaultAd returns the first anchor in service. Refuse says if there is none.
func (p *Pool) DefaultAd() *ad.Candidate { return p.members[0].Candidate }

// Edits returns the number of generated candidates, pending or approved.
func (p *Pool) Edits() int { return len(p.members) - p.anchors + len(p.pending) }

// Candidate returns the approved candidate with that number, or nil.
func (p *Pool) Candidate(number int32) *ad.Candidate {
	if i, ok := p.find(number); ok {
		return p.members[i].Candidate
	}
	return nil
}

func (m *member) logRatio(topic ad.Topic) float64 {
	if m.ownPrior > 0 {
		return math.Log(m.ownPrior)
	}
	return m.prior.LogRatio(topic)
}

// fits reports whether an edit suits an article: it is about the words that the edit added, or it is
// much like the article that the edit was written for. Likeness will not do for a name: Lisbon is not Paris.
func (m *member) fits(article *ad.Article) bool {
	if m.named {
		return m.mentionedIn(article) || m.Origin.Sketch == article.Sketch
	}
	return m.mentionedIn(article) || m.Origin.Sketch.Cosine(&article.Sketch) >= fitCosine
}

func (m *member) mentionedIn(article *ad.Article) bool {
	for _, term := range m.added {
		if !slices.Contains(article.Terms[:], term) {
			return false
		}
	}
	return len(m.added) > 0
}

// fitting returns a bit for each approved edit that may be shown on the article.
func (p *Pool) fitting(article *ad.Article) uint64 {
	if article == nil || article.State != ad.Read || !p.generates {
		return 0
	}
	var edits uint64
	for i := p.anchors; i < len(p.members); i++ {
		if p.members[i].fits(article) {
			edits |= 1 << (i - p.anchors)
		}
	}
	return edits
}
