package store

import (
	"bytes"
	"slices"

	"github.com/adloop/adloop/internal/ad"
)

// Imported decisions are written many at a time. Pages wait meanwhile, so the work is bounded, in units of a plain row's.
const (
	importedAtOnce = 500
	copiedAtOnce   = 5000 // on Postgres with no server, to save round trips
	embeddingWork  = 10
	partitionWork  = 100
)

// Decision adds a decision and its events to the log. It makes a record of any campaign or candidate that is unknown.
// It takes the row over, and counts it later.
func (im *Importer) Decision(row *ad.LogRow) bool {
	im.held, im.heldWork = append(im.held, row), im.heldWork+1
	im.knownAds(row.CampaignID) // while pages do not wait
	if len(row.Embedding.Vector) > 0 && !im.embedded[row.Article] {
		im.heldWork += embeddingWork
	}
	if start := row.ID.Time().Truncate(week).Unix(); im.q.onPostgres() && !im.weeks[start] {
		im.weeks[start], im.heldWork = true, im.heldWork+partitionWork
	}
	if im.heldWork >= importedAtOnce && (im.shared || !im.q.onPostgres()) || im.heldWork >= copiedAtOnce {
		im.writeHeld()
	}
	return false
}

func (im *Importer) writeHeld() {
	rows := im.held
	if im.held, im.heldWork = im.held[:0], 0; len(rows) == 0 {
		return
	}
	l, ids := im.q.newLedger(im.sums), make([]ad.RequestID, 0, len(rows))
	for i := range rows {
		ids = append(ids, rows[i].ID)
		if id, ok := exportedID(rows[i]); ok {
			ids = append(ids, id)
		}
	}
	// Most files are in order of time, and then one look shows that the log has none of these rows.
	if first, last := slices.MinFunc(ids, compareIDs), slices.MaxFunc(ids, compareIDs); im.q.firstDecision(first[:], afterID(last[:])) == nil {
		for _, id := range ids {
			l.decisions[id] = nil
		}
	}
	l.recall(ids)
	im.q.flush()
	var slates slateRows
	for i := range rows {
		if im.addDecision(l, rows[i], &slates) {
			im.counted++
		}
	}
	slates.save(im.q)
	l.save()
}

func compareIDs(a, b ad.RequestID) int { return bytes.Compare(a[:], b[:]) }

// exportedID returns the id that a row came with, if adloop made it.
// A spreadsheet may have rounded the timestamp of an exported row, which its id then contradicts.
func exportedID(row *ad.LogRow) (id ad.RequestID, ok bool) {
	if len(row.ForeignID) != len("00000000-0000-7000-8000-000000000000") {
		return id, false
	}
	id, err := ad.ParseRequestID(row.ForeignID)
	return id, err == nil && id.Version() == 7
}

func (im *Importer) addDecision(l *ledger, row *ad.LogRow, slates *slateRows) (changed bool) {
	if id, ok := exportedID(row); ok && (l.decisions[id] != nil || im.archived.has(im.q, id)) {
		row.ID = id
	}
	if l.decisions[row.ID] == nil && im.archived.has(im.q, row.ID) {
		return false
	}
	if changed = l.decisions[row.ID] == nil; changed {
		row.Candidate, row.SlateID = im.candidate(row), importedSlateID(row)
		l.addDecision(&row.Decision)
		if !im.slates[row.SlateID] {
			im.slates[row.SlateID] = true
			slates.add(row.SlateID, row.Policy, row.Candidates, nil)
		}
	}
	d := l.decisions[row.ID]
	for event, happened := range row.Events {
		e := ad.Event{Type: ad.EventType(event), At: d.ID.Time()}
		if e.Type == ad.Conversion {
			e.Value = row.Value
		}
		changed = happened && l.addEvent(d, &e) || changed
	}
	changed = im.embed(d.Article, row.Embedding) || changed
	return im.note(changed, ad.CampaignChanged, d.CampaignID)
}

// embed stores the first vector that the file gives for an article, unless adloop made that article's vector itself.
func (im *Importer) embed(id ad.ArticleID, e ad.Embedding) bool {
	if id == 0 || len(e.Vector) == 0 || im.embedded[id] {
		return false
	}
	im.embedded[id] = true
	own := im.q.query(`SELECT 1 FROM articles WHERE id = $1 AND embedder = $2`, int64(id), e.Embedder).first(new(int))
	return !own && im.q.addEmbedding(id, e)
}

// An importedAd is how a row names its candidate: by id, by text or by both.
type importedAd struct{ id, text string }

func (im *Importer) knownAds(campaignID string) map[importedAd]int32 {
	known := im.campaigns[campaignID]
	if known == nil {
		known = map[importedAd]int32{}
		im.campaigns[campaignID] = known
		for _, c := range im.q.candidates(`campaign_id = $1 AND NOT `+blockedDraft, campaignID) {
			remember(known, &c)
		}
	}
	return known
}

func (im *Importer) candidate(row *ad.LogRow) int32 {
	known := im.knownAds(row.CampaignID)
	number, ok := known[importedAd{row.CandidateID, row.Text}]
	if !ok {
		im.q.later(`INSERT INTO campaigns VALUES ($1, $2, NULL) ON CONFLICT DO NOTHING`, row.CampaignID, row.Brand)
		c := ad.Candidate{
			ID: row.CandidateID, CampaignID: row.CampaignID, AnchorID: row.AnchorID, Creative: ad.Creative{Text: row.Text},
			Status: ad.Retired, Reason: "it is known only from imported decisions", CreatedAt: im.now,
		}
		if c.ID == "" { // the id that this text gets as a plain anchor, which then has these counts
			c.ID = ad.CandidateID(row.CampaignID, ad.Creative{Text: row.Text, Layout: "card"}, 0)
		}
		c.Number = im.q.addCandidate(&c)
		remember(known, &c)
		number = c.Number
	}
	return number
}

func remember(known map[importedAd]int32, c *ad.Candidate) {
	for _, name := range []importedAd{{c.ID, c.Text}, {c.ID, ""}, {"", c.Text}} {
		if _, taken := known[name]; !taken {
			known[name] = c.Number
		}
	}
}

// importedSlateID names a row's policy version and candidates by a negative id, which no served slate has.
func importedSlateID(row *ad.LogRow) int64 {
	return int64(hashLineup(row.Policy, row.Candidates) | 1<<63)
}
