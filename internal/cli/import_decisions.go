package cli

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
)

var decisionImport = importKind{
	name: "decisions", short: "Add past decisions and their events to the log", embeddings: true,
	long: "FILE has the columns of adloop export decisions. It needs campaign_id, click, and creative_text or candidate_id.",
	columns: []table.Column{
		optional("request_id"), optional("timestamp", "time"), required("campaign_id", "campaign"), optional("brand_id", "brand"),
		optional("article_url", "url"), optional("anchor_id"), optional("candidate_id"), optional("creative_text", "text"),
		optional("propensity"), optional("policy_version"), optional("segment"),
		optional("impression"), optional("viewable"), required("click", "clicked"), optional("conversion"),
		optional("value"), optional("user_id"), optional("features"), optional("candidates"), optional("embedding", "article_embedding"),
	},
	read: readDecisions,
}

func readDecisions(run *importRun, r *table.Reader, yield func(store.ImportRow) bool) error {
	fields := map[string]table.Field{}
	for _, c := range run.importKind.columns {
		fields[c.Name] = r.Field(c.Name)
	}
	embedding := run.embeddingParser(r)
	var row ad.LogRow
	write := func(im *store.Importer) bool { return im.Decision(&row) }
	for r.Next() {
		row = ad.LogRow{Embedding: embedding()}
		check(r, cmp.Or(parseDecision(fields, &row), parseReader(fields, &row), parseOutcome(fields, &row), identify(fields, &row, run)))
		if !yield(write) {
			break
		}
	}
	return nil
}

func parseDecision(f map[string]table.Field, row *ad.LogRow) error {
	row.Reason, row.CampaignID, row.Brand = ad.Imported, f["campaign_id"].ID(), f["brand_id"].String()
	row.AnchorID, row.CandidateID, row.Text = f["anchor_id"].ID(), f["candidate_id"].ID(), f["creative_text"].String()
	row.Policy, row.Propensity = f["policy_version"].String(), orElse(f["propensity"], table.Field.Float, 0)
	if !f["propensity"].Empty() && !(row.Propensity > 0 && row.Propensity <= 1) {
		return fmt.Errorf("propensity must be above 0 and at most 1, or empty, not %g", row.Propensity)
	}
	if row.CandidateID == "" && row.Text == "" {
		return fmt.Errorf("creative_text and candidate_id are both empty, so the row names no ad")
	}
	if !f["candidates"].Empty() {
		if row.Candidates = f["candidates"].Bytes(); row.Candidates[0] != '[' || !json.Valid(row.Candidates) {
			return fmt.Errorf("candidates: %.80q is not a JSON array", row.Candidates)
		}
	}
	return cmp.Or(
		ad.CheckID("campaign_id", row.CampaignID), ad.CheckText("brand_id", row.Brand, 0, 200), ad.CheckText("anchor_id", row.AnchorID, 0, 200),
		ad.CheckText("candidate_id", row.CandidateID, 0, 200), ad.CheckText("creative_text", row.Text, 0, 10_000), ad.CheckText("policy_version", row.Policy, 0, 1000),
	)
}

func parseReader(f map[string]table.Field, row *ad.LogRow) (err error) {
	if row.ArticleURL = f["article_url"].String(); row.ArticleURL != "" {
		address, err := ad.ParseAddress(row.ArticleURL)
		if err != nil {
			return err
		}
		row.Article = address.ID
	}
	var features map[string]ad.FeatureValue
	if raw := f["features"].Bytes(); len(raw) > 0 && json.Unmarshal(raw, &features) != nil {
		return fmt.Errorf(`features: %.80q is not a JSON object such as {"device": "mobile"}`, raw)
	}
	row.User, err = ad.NewUser(f["user_id"].ID(), f["segment"].ID(), features)
	row.Place.Segment = row.User.Segment
	return err
}

// parseOutcome takes a decision as shown unless the row says otherwise.
func parseOutcome(f map[string]table.Field, row *ad.LogRow) error {
	for event := range ad.NumEventTypes {
		row.Events[event] = orElse(f[event.String()], table.Field.Bool, event == ad.Impression) || row.Events[event]
		row.Events[ad.Impression] = row.Events[ad.Impression] || row.Events[event] && event.ImpliesImpression()
	}
	if row.Value = orElse(f["value"], table.Field.Float, 0); row.Value < 0 || row.Value > ad.MaxValue {
		return fmt.Errorf("value must be from 0 to %g, not %g", ad.MaxValue, row.Value)
	}
	return nil
}

// identify gives the row an id that holds its time and is the same whenever the row is imported.
// An id of adloop's own is kept. Rows without a time come before all others, in the file's order.
func identify(f map[string]table.Field, row *ad.LogRow, run *importRun) error {
	foreign, at := f["request_id"].ID(), orElse(f["timestamp"], table.Field.Time, time.Time{})
	if id, err := ad.ParseRequestID(foreign); err == nil && id.Version() == 7 && (at.IsZero() || at.Equal(id.Time())) {
		row.ID, at = id, id.Time()
	} else {
		name := row.CampaignID + "\x00" + foreign
		if foreign == "" {
			name = fmt.Sprint(run.rows, row.CampaignID, row.CandidateID, row.Text, row.ArticleURL, row.User)
		}
		if at.IsZero() {
			at = time.UnixMilli(run.rows)
		}
		sum := sha256.Sum256([]byte(name))
		row.ID, row.ForeignID = ad.NewRequestID(at, binary.BigEndian.Uint64(sum[:])), foreign
	}
	if at.Before(time.Unix(0, 0)) || at.After(run.now.AddDate(100, 0, 0)) {
		return fmt.Errorf("timestamp: %s is before 1970 or a century ahead", at.Format(time.RFC3339))
	}
	return ad.CheckText("request_id", foreign, 0, 200)
}
