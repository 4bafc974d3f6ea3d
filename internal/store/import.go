package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// Beside a running server, a long import lets go of the write lock after each turn. The first is longer, so that
// a small file is one transaction. The pause is as long as SQLite sleeps between tries, in its first 100 ms of waiting.
const (
	firstImportTurn = 80 * time.Millisecond
	importTurn      = 20 * time.Millisecond
	importPause     = 25 * time.Millisecond
)

const (
	announceEvery = 200     // turns; reading campaigns again is costly for the server
	importCache   = 100_000 // slates and sums that are held in memory
)

// An Importer writes the rows of one file. Each method reports whether its row changed anything.
type Importer struct {
	q         *session
	now       time.Time
	sums      *sums
	changes   map[ad.Change]bool
	repeats   map[[16]byte]int
	campaigns map[string]map[importedAd]int32
	slates    map[int64]bool
	embedded  map[ad.ArticleID]bool
}

// An ImportRow writes one row through an Importer, and reports whether that changed anything.
type ImportRow = func(*Importer) bool

var errDryRun = errors.New("dry run")

// Import writes rows that have been checked, and returns how many changed anything. It stops at the first error.
//
// It is one transaction, unless a server runs on the database and the rows take long: then it commits
// in turns, so that the server can log. With an error, changed counts the rows of the turns that were committed.
// Importing the same rows again completes an import that was cut off.
func (s *Store) Import(ctx context.Context, rows iter.Seq2[ImportRow, error], dryRun bool, now time.Time) (changed int64, err error) {
	next, stop := iter.Pull2(rows)
	defer stop()
	im := &Importer{now: now, sums: newSums(), changes: map[ad.Change]bool{}, repeats: map[[16]byte]int{}, embedded: map[ad.ArticleID]bool{}}
	for turn, length, more := 1, firstImportTurn, true; more; turn, length = turn+1, importTurn {
		var inTurn int64
		err = s.write(ctx, func(q *session) {
			inTurn, more = im.takeTurn(ctx, q, length, next)
			if !more || turn%announceEvery == 0 {
				im.announce(q)
			}
			if !more && changed+inTurn > 0 {
				q.audit("imported a file", "", fmt.Sprint("rows that changed anything: ", changed+inTurn))
			}
			if dryRun {
				q.fail(errDryRun)
			}
		})
		if err != nil && !errors.Is(err, errDryRun) {
			if dryRun || changed == 0 {
				return 0, err
			}
			_ = s.write(context.WithoutCancel(ctx), im.announce) // the first error is the cause
			return changed, err
		}
		if changed += inTurn; more {
			time.Sleep(importPause)
		}
	}
	return changed, nil
}

func (im *Importer) takeTurn(ctx context.Context, q *session, length time.Duration, next func() (ImportRow, error, bool)) (changed int64, more bool) {
	im.q, im.campaigns, im.slates = q, map[string]map[importedAd]int32{}, map[int64]bool{}
	defer im.sums.save(q)
	shared, started := q.setting("serving") != "", time.Now()
	for !q.fail(ctx.Err()) && (!shared || time.Since(started) < length) {
		row, err, ok := next()
		if !ok || q.fail(err) {
			return changed, false
		}
		if row(im) {
			changed++
		}
		if len(im.slates)+len(im.sums.cells) > importCache {
			clear(im.slates)
			im.sums.save(q)
		}
	}
	return changed, true
}

// announce tells a running server what to read again.
func (im *Importer) announce(q *session) {
	for c := range im.changes {
		q.changed(c.Kind, c.Key)
	}
}

// Campaign stores a checked campaign.
func (im *Importer) Campaign(c *ad.Campaign) bool { return im.q.putCampaign(c, im.now) }

// Segment puts a user in a segment.
func (im *Importer) Segment(user, segment string) bool {
	changed := im.q.exec(`INSERT INTO user_segments VALUES ($1, $2)
		ON CONFLICT (user_id) DO UPDATE SET segment = $2 WHERE user_segments.segment <> $2`, user, segment)
	return im.note(changed, ad.SegmentsChanged, "")
}

func (im *Importer) note(changed bool, kind ad.ChangeKind, key string) bool {
	if changed {
		im.changes[ad.Change{Kind: kind, Key: key}] = true
	}
	return changed
}

// Feedback stores a label. One that names a candidate is also a review of it, as far as a review may go.
func (im *Importer) Feedback(f ad.Feedback) bool {
	if f.CandidateID != "" {
		if c := im.q.reviewable(&f); c != nil && c.Review(f.Approved) == nil {
			im.q.saveReview(c)
		}
	}
	mark := fingerprint(&f, 0)
	im.repeats[mark]++
	return im.q.addFeedback(&f, im.repeats[mark]-1)
}

// SafetyLabel stores a label for the safety model.
func (im *Importer) SafetyLabel(l *ad.SafetyLabel) bool { return im.q.addSafetyLabel(l) }

// Article updates an article, and stores its embedding if there is one.
func (im *Importer) Article(id ad.ArticleID, update ArticleUpdate, e ad.Embedding) bool {
	changed := im.note(im.q.updateArticle(id, update), ad.TopicsChanged, "")
	return im.q.addEmbedding(id, e) || changed
}

// Decision adds a decision and its events to the log. It makes a record of any campaign or candidate that is unknown.
func (im *Importer) Decision(row *ad.LogRow) bool {
	d := &row.Decision
	// A spreadsheet may have rounded the timestamp of an exported row, which its id then contradicts.
	if len(d.ForeignID) == len("00000000-0000-7000-8000-000000000000") {
		if id, err := ad.ParseRequestID(d.ForeignID); err == nil && id.Version() == 7 && im.logged(id) {
			d.ID = id
		}
	}
	d.Candidate, d.SlateID = im.candidate(row), importedSlateID(row)
	changed := im.q.addDecisions([]*ad.Decision{d})
	if changed {
		im.sums.total(d.CampaignID, d.Reason).Requests++
		if !im.slates[d.SlateID] {
			im.slates[d.SlateID] = true
			im.q.addSlate(d.SlateID, row.Policy, row.Candidates, nil)
		}
	} else {
		stored, _ := im.q.countedDecision(d.ID)
		d = &stored
	}
	for event, happened := range row.Events {
		e := ad.Event{Type: ad.EventType(event), At: d.ID.Time()}
		if e.Type == ad.Conversion {
			e.Value = row.Value
		}
		changed = happened && im.q.addEvent(d, &e, im.sums) || changed
	}
	changed = im.embed(d.Article, row.Embedding) || changed
	return im.note(changed, ad.CampaignChanged, d.CampaignID)
}

func (im *Importer) logged(id ad.RequestID) bool {
	return im.q.query(`SELECT 1 FROM decisions WHERE id = $1`, id[:]).first(new(int))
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

func (im *Importer) candidate(row *ad.LogRow) int32 {
	known := im.campaigns[row.CampaignID]
	if known == nil {
		known = map[importedAd]int32{}
		im.campaigns[row.CampaignID] = known
		for _, c := range im.q.candidates(`campaign_id = $1 AND NOT `+blockedDraft, row.CampaignID) {
			remember(known, &c)
		}
	}
	number, ok := known[importedAd{row.CandidateID, row.Text}]
	if !ok && !im.logged(row.ID) {
		im.q.exec(`INSERT INTO campaigns VALUES ($1, $2, NULL) ON CONFLICT DO NOTHING`, row.CampaignID, row.Brand)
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
