package cli

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
)

var decisionImport = importKind{
	name: "decisions", unit: "decision", short: "Add past decisions and their events to the log", embeddings: true, strict: true,
	long: "FILE has the columns of adloop export decisions. It needs campaign_id, click, and creative_text or candidate_id.",
	columns: []table.Column{
		optional("request_id"), optional("timestamp", "time"), required("campaign_id", "campaign"), optional("brand_id", "brand"),
		optional("article_url", "url"), optional("anchor_id"), optional("candidate_id"), optional("creative_text", "text"),
		optional("propensity", "propensity_score"), optional("policy_version"), optional("segment"),
		optional("impression"), optional("viewable"), required("click", "clicked"), optional("conversion"),
		optional("value"), optional("user_id"), optional("features"), optional("candidates"), optional("embedding", "article_embedding"),
	},
	read: readDecisions,
}

// A decisionParser reads the rows of a log.
type decisionParser struct {
	run *importRun

	id, at, campaign, brand, url, anchor, candidate, text     table.Field
	propensity, policy, segment, value, user, features, slate table.Field
	events                                                    [ad.NumEventTypes]table.Field

	campaigns map[string]bool         // whose ids have been checked
	articles  map[string]ad.ArticleID // by recent URLs
	repeats   map[uint64]uint32       // of rows with a time and no id, by their content
}

const recentURLs = 20_000

func readDecisions(run *importRun, r *table.Reader, yield func(store.ImportRow) bool) error {
	p := decisionParser{
		run: run, id: r.Field("request_id"), at: r.Field("timestamp"), campaign: r.Field("campaign_id"), brand: r.Field("brand_id"),
		url: r.Field("article_url"), anchor: r.Field("anchor_id"), candidate: r.Field("candidate_id"), text: r.Field("creative_text"),
		propensity: r.Field("propensity"), policy: r.Field("policy_version"), segment: r.Field("segment"), value: r.Field("value"),
		user: r.Field("user_id"), features: r.Field("features"), slate: r.Field("candidates"),
		campaigns: map[string]bool{}, articles: map[string]ad.ArticleID{}, repeats: map[uint64]uint32{},
	}
	for event := range ad.NumEventTypes {
		p.events[event] = r.Field(event.String())
	}
	embedding := run.embeddingParser(r)
	var row ad.LogRow
	write := func(im *store.Importer) bool { return im.Decision(&row) }
	for r.Next() {
		row = ad.LogRow{Embedding: embedding()}
		check(r, cmp.Or(p.parseAd(&row), p.parseArticle(&row), p.parseReader(&row), p.parseOutcome(&row), p.identify(&row)))
		if !yield(write) {
			break
		}
	}
	return nil
}

func (p *decisionParser) parseAd(row *ad.LogRow) error {
	row.Reason, row.CampaignID, row.Brand = ad.Imported, p.campaign.ID(), p.brand.String()
	row.AnchorID, row.CandidateID, row.Text = p.anchor.ID(), p.candidate.ID(), p.text.String()
	row.Policy, row.Propensity = p.policy.String(), orElse(p.propensity, table.Field.Float, 0)
	if !p.propensity.Empty() && !(row.Propensity > 0 && row.Propensity <= 1) {
		return fmt.Errorf("propensity must be above 0 and at most 1, or empty, not %g", row.Propensity)
	}
	if row.CandidateID == "" && row.Text == "" {
		return errors.New("creative_text and candidate_id are both empty, so the row names no ad")
	}
	if !p.slate.Empty() {
		if row.Candidates = p.slate.Bytes(); row.Candidates[0] != '[' || !json.Valid(row.Candidates) {
			return fmt.Errorf("candidates: %.80q is not a JSON array", row.Candidates)
		}
	}
	if !p.campaigns[row.CampaignID] {
		if err := ad.CheckID("campaign_id", row.CampaignID); err != nil {
			return err
		}
		p.campaigns[row.CampaignID] = true
	}
	return cmp.Or(
		ad.CheckText("brand_id", row.Brand, 0, 200), ad.CheckText("anchor_id", row.AnchorID, 0, 200), ad.CheckText("candidate_id", row.CandidateID, 0, 200),
		ad.CheckText("creative_text", row.Text, 0, 10_000), ad.CheckText("policy_version", row.Policy, 0, 1000),
	)
}

// parseArticle knows an article without a URL by its embedding, which would otherwise be lost.
func (p *decisionParser) parseArticle(row *ad.LogRow) error {
	if row.ArticleURL = p.url.String(); row.ArticleURL == "" {
		if vector := row.Embedding.Vector; vector != nil {
			packed, err := binary.Append(nil, binary.LittleEndian, vector)
			row.Article = ad.TextAddress(ad.Page{Text: string(packed)}).ID
			return err
		}
		return nil
	}
	if row.Article = p.articles[row.ArticleURL]; row.Article != 0 {
		return nil
	}
	if len(p.articles) >= recentURLs {
		clear(p.articles)
	}
	address, err := ad.ParseAddress(row.ArticleURL)
	row.Article, p.articles[row.ArticleURL] = address.ID, address.ID
	return err
}

func (p *decisionParser) parseReader(row *ad.LogRow) (err error) {
	var features map[string]ad.FeatureValue
	if raw := p.features.Bytes(); len(raw) > 0 && json.Unmarshal(raw, &features) != nil {
		return fmt.Errorf(`features: %.80q is not a JSON object such as {"device": "mobile"}`, raw)
	}
	row.User, err = ad.NewUser(p.user.ID(), p.segment.ID(), features)
	row.Place.Segment = row.User.Segment
	return err
}

// parseOutcome takes a decision as shown, and one with a value as converted, unless the row says otherwise.
func (p *decisionParser) parseOutcome(row *ad.LogRow) error {
	if row.Value = orElse(p.value, table.Field.Float, 0); row.Value < 0 || row.Value > ad.MaxValue {
		return fmt.Errorf("value must be from 0 to %g, not %g", ad.MaxValue, row.Value)
	}
	for event := range ad.NumEventTypes {
		row.Events[event] = orElse(p.events[event], table.Field.Bool, event == ad.Impression || event == ad.Conversion && row.Value > 0)
		row.Events[ad.Impression] = row.Events[ad.Impression] || row.Events[event] && event.ImpliesImpression()
	}
	return nil
}

const dayMillis = 24 * 60 * 60 * 1000

// identify gives the row an id that holds its time and is the same whenever the row is imported.
// An id of adloop's own is kept. Rows without a time are dated 1970, and so come before all others.
func (p *decisionParser) identify(row *ad.LogRow) error {
	foreign, at := p.id.ID(), orElse(p.at, table.Field.Time, time.Time{}).Truncate(time.Millisecond)
	timed := !p.at.Empty()
	if id, err := ad.ParseRequestID(foreign); err == nil && id.Version() == 7 && (!timed || at.Equal(id.Time())) {
		row.ID, at = id, id.Time()
	} else {
		var name uint64
		if foreign == "" {
			name = p.nameByContent(row, at)
		} else {
			name = hashOf([]byte(row.CampaignID + "\x00" + foreign))
		}
		if !timed && foreign == "" {
			at = time.UnixMilli(p.run.rows)
		} else if !timed {
			at = time.UnixMilli(int64(name % dayMillis))
		}
		row.ID, row.ForeignID = ad.NewRequestID(at, name), foreign
	}
	if at.Unix() < 0 || at.Year() > p.run.now.Year()+100 {
		return fmt.Errorf("timestamp: %s is before 1970 or a century ahead", at.Format(time.RFC3339))
	}
	return ad.CheckText("request_id", foreign, 0, 200)
}

// nameByContent tells equal rows apart by counting them, so a row keeps its name in a longer or re-sorted file.
// Without a time, equal rows of two files are different decisions, so the name depends on the whole file.
func (p *decisionParser) nameByContent(row *ad.LogRow, at time.Time) uint64 {
	content := hashOf(fmt.Appendf(nil, "%d%q%q%q%q%q%v", at.UnixMilli(), row.CampaignID, row.CandidateID, row.Text, row.ArticleURL, row.User, row.Events))
	switch {
	case p.run.checking():
		p.run.digest = hashOfPair(p.run.digest, content)
		return 0
	case at.IsZero():
		return hashOfPair(p.run.digest, uint64(p.run.rows))
	}
	p.repeats[content]++
	return hashOfPair(content, uint64(p.repeats[content]))
}

func hashOf(name []byte) uint64 {
	sum := sha256.Sum256(name)
	return binary.BigEndian.Uint64(sum[:])
}

func hashOfPair(a, b uint64) uint64 {
	return hashOf(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 0, 16), a), b))
}
