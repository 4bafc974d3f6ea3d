package cli

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/parquet-go/jsonlite"
	"golang.org/x/text/unicode/norm"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
)

var decisionImport = importKind{
	name: "decisions", unit: "decision", short: "Add past decisions and their events to the log", embeddings: true, strict: true,
	long: "FILE has the columns of adloop export decisions. It needs campaign_id, click, and creative_text or candidate_id.",
	columns: []table.Column{
		optional("request_id"), notAs(optional("timestamp", "time"), "date", "datetime", "event_time", "created_at"),
		required("campaign_id", "campaign"), optional("brand_id", "brand"),
		optional("article_url", "url"), optional("anchor_id"), optional("candidate_id"), optional("creative_text", "text"),
		notAs(optional("propensity", "propensity_score"), "pscore"), optional("policy_version"), optional("segment"),
		notAs(optional("impression")), notAs(optional("viewable")), required("click", "clicked"), notAs(optional("conversion"), "converted"),
		notAs(optional("value"), "conversion_value", "revenue"),
		optional("user_id"), optional("features"), optional("candidates"), optional("embedding", "article_embedding"),
	},
	read: readDecisions,
}

// A decisionParser reads the rows of a log.
type decisionParser struct {
	run *importRun

	id, at, campaign, brand, url, anchor, candidate, text     table.Field
	propensity, policy, segment, value, user, features, slate table.Field
	events                                                    [ad.NumEventTypes]table.Field

	campaigns map[string]bool // whose ids have been checked
	articles  recent[ad.ArticleID]
	traits    recent[[]string]
	slates    recent[[]byte]
	repeats   map[uint64]uint32 // of rows with a time and no id, by their content
	content   []byte
}

// A recent holds what some cells were parsed to, since a log repeats them.
type recent[T any] struct {
	parsed map[string]T
	size   int
}

func (c *recent[T]) get(cell []byte, parse func(string) (T, error)) (T, error) {
	const mostBytes, entryBytes = 4 << 20, 64
	if value, known := c.parsed[string(cell)]; known {
		return value, nil
	}
	text := string(cell)
	value, err := parse(text)
	if c.size += len(text) + entryBytes; c.parsed == nil || c.size > mostBytes {
		c.parsed, c.size = map[string]T{}, 0
	}
	if err == nil {
		c.parsed[text] = value
	}
	return value, err
}

func readDecisions(run *importRun, r *table.Reader, yield func(store.ImportRow) bool) error {
	p := decisionParser{
		run: run, id: r.Field("request_id"), at: r.Field("timestamp"), campaign: r.Field("campaign_id"), brand: r.Field("brand_id"),
		url: r.Field("article_url"), anchor: r.Field("anchor_id"), candidate: r.Field("candidate_id"), text: r.Field("creative_text"),
		propensity: r.Field("propensity"), policy: r.Field("policy_version"), segment: r.Field("segment"), value: r.Field("value"),
		user: r.Field("user_id"), features: r.Field("features"), slate: r.Field("candidates"),
		campaigns: map[string]bool{}, repeats: map[uint64]uint32{},
	}
	for event := range ad.NumEventTypes {
		p.events[event] = r.Field(event.String())
	}
	embedding := run.embeddingParser(r)
	for row := new(ad.LogRow); r.Next(); {
		*row = ad.LogRow{Embedding: embedding()}
		check(r, cmp.Or(p.parseAd(row), p.parseArticle(row), p.parseReader(row), p.parseOutcome(row), p.identify(row)))
		var write store.ImportRow
		if !run.checking() {
			kept := *row
			write = func(im *store.Importer) bool { return im.Decision(&kept) }
		}
		if !yield(write) {
			break
		}
	}
	return nil
}

func (p *decisionParser) parseAd(row *ad.LogRow) (err error) {
	row.Reason, row.CampaignID, row.Brand = ad.Imported, norm.NFC.String(p.campaign.ID()), givenName(p.brand, table.Field.String)
	row.AnchorID, row.CandidateID, row.Text = givenID(p.anchor), givenID(p.candidate), givenName(p.text, table.Field.String)
	row.Policy, row.Propensity = givenName(p.policy, table.Field.String), orElse(p.propensity, table.Field.Float, 0)
	if !p.propensity.Missing() && !(row.Propensity > 0 && row.Propensity <= 1) {
		return fmt.Errorf("propensity must be above 0 and at most 1, or empty, not %g", row.Propensity)
	}
	if row.CandidateID == "" && row.Text == "" {
		return errors.New("creative_text and candidate_id are both empty, so the row names no ad")
	}
	if !p.slate.Missing() {
		if row.Candidates, err = p.slates.get(p.slate.Bytes(), parseSlate); err != nil {
			return err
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

func parseSlate(text string) ([]byte, error) {
	if text[0] != '[' || !jsonlite.Valid(text) {
		return nil, fmt.Errorf("candidates: %.80q is not a JSON array", text)
	}
	return []byte(text), nil
}

// parseArticle knows an article without a URL by its embedding, which would otherwise be lost.
func (p *decisionParser) parseArticle(row *ad.LogRow) (err error) {
	if row.ArticleURL = orElse(p.url, table.Field.String, ""); row.ArticleURL == "" {
		if vector := row.Embedding.Vector; vector != nil {
			packed, err := binary.Append(nil, binary.LittleEndian, vector)
			row.Article = ad.TextAddress(ad.Page{Text: string(packed)}).ID
			return err
		}
		return nil
	}
	row.Article, err = p.articles.get(p.url.Bytes(), func(link string) (ad.ArticleID, error) {
		address, err := ad.ParseAddress(link)
		return address.ID, err
	})
	return err
}

func (p *decisionParser) parseReader(row *ad.LogRow) (err error) {
	if row.User, err = ad.NewUser(givenID(p.user), givenName(p.segment, table.Field.ID), nil); err == nil && !p.features.Missing() {
		row.User.Features, err = p.traits.get(p.features.Bytes(), parseFeatures)
	}
	row.Place.Segment = row.User.Segment
	return err
}

func parseFeatures(text string) ([]string, error) {
	var features map[string]ad.FeatureValue
	if json.Unmarshal([]byte(text), &features) != nil {
		return nil, fmt.Errorf(`features: %.80q is not a JSON object such as {"device": "mobile"}`, text)
	}
	user, err := ad.NewUser("", "", features)
	return user.Features, err
}

// parseOutcome takes a decision as shown, and one with a value as converted, unless the row says otherwise.
func (p *decisionParser) parseOutcome(row *ad.LogRow) error {
	if row.Value = orElse(p.value, table.Field.Amount, 0); row.Value < 0 || row.Value > ad.MaxValue {
		return fmt.Errorf("value must be from 0 to %g, not %g", ad.MaxValue, row.Value)
	}
	for event := range ad.NumEventTypes {
		row.Events[event] = orElse(p.events[event], table.Field.Bool, event == ad.Impression || event == ad.Conversion && row.Value > 0)
		row.Events[ad.Impression] = row.Events[ad.Impression] || row.Events[event] && event.ImpliesImpression()
	}
	return nil
}
