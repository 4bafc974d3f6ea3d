package store

import (
	"context"
	"errors"
	"hash/fnv"
	"iter"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// Beside a running server, a long import lets go of the write lock this often, for this long.
const (
	importTurn  = 100 * time.Millisecond
	importPause = 30 * time.Millisecond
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
}

// An ImportRow writes one row through an Importer, and reports whether that changed anything.
type ImportRow = func(*Importer) bool

var errDryRun = errors.New("dry run")

// Import writes rows that have been checked, and returns how many changed anything. It stops at the first error.
//
// It is one transaction, unless a server runs on the database and the rows take long: then it commits
// in turns, so that the server can log. Importing the same rows again completes an import that was cut off.
func (s *Store) Import(ctx context.Context, rows iter.Seq2[ImportRow, error], dryRun bool, now time.Time) (changed int64, err error) {
	next, stop := iter.Pull2(rows)
	defer stop()
	im := &Importer{now: now, sums: newSums(), changes: map[ad.Change]bool{}, repeats: map[[16]byte]int{}}
	for more := true; more; {
		err = s.write(ctx, func(q *session) {
			im.q, im.campaigns, im.slates = q, map[string]map[importedAd]int32{}, map[int64]bool{}
			takeTurns, started := q.setting("serving") != "", time.Now()
			for !q.fail(ctx.Err()) && (!takeTurns || time.Since(started) < importTurn) {
				row, err, ok := next()
				if more = ok; !more || q.fail(err) {
					break
				}
				if row(im) {
					changed++
				}
			}
			im.finishTurn(!more)
			if dryRun {
				q.fail(errDryRun)
			}
		})
		if err != nil && !errors.Is(err, errDryRun) {
			return 0, err
		}
		if more {
			time.Sleep(importPause)
		}
	}
	return changed, nil
}

func (im *Importer) finishTurn(last bool) {
	im.sums.save(im.q)
	if last {
		for c := range im.changes {
			im.q.changed(c.Kind, c.Key)
		}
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
	d.Candidate, d.SlateID = im.candidate(row), im.slate(row)
	changed := im.q.addDecisions([]*ad.Decision{d})
	if changed {
		im.sums.total(d.CampaignID, d.Reason).Requests++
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
	changed = d.Article != 0 && im.q.addEmbedding(d.Article, row.Embedding) || changed
	return im.note(changed, ad.CampaignChanged, d.CampaignID)
}

// An importedAd is how a row names its candidate: by id, by text or by both.
type importedAd struct{ id, text string }

func (im *Importer) candidate(row *ad.LogRow) int32 {
	known := im.campaigns[row.CampaignID]
	if known == nil {
		known = map[importedAd]int32{}
		im.campaigns[row.CampaignID] = known
		im.q.exec(`INSERT INTO campaigns VALUES ($1, $2, NULL) ON CONFLICT DO NOTHING`, row.CampaignID, row.Brand)
		for _, c := range im.q.candidates(`campaign_id = $1 AND (status <> 'blocked' OR reason NOT LIKE '`+ad.BlockedDraft+`%')`, row.CampaignID) {
			remember(known, &c)
		}
	}
	number, ok := known[importedAd{row.CandidateID, row.Text}]
	if !ok {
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

// slate stores a row's policy version and candidates under a negative id, which no served slate has.
func (im *Importer) slate(row *ad.LogRow) int64 {
	h := fnv.New64a()
	h.Write([]byte(row.Policy + "\x00"))
	h.Write(row.Candidates)
	id := int64(h.Sum64() | 1<<63)
	if !im.slates[id] {
		im.slates[id] = true
		im.q.addSlate(id, row.Policy, row.Candidates)
	}
	return id
}
