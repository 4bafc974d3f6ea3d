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
// a small file is one transaction.
const (
	firstImportTurn = 80 * time.Millisecond
	importTurn      = 20 * time.Millisecond
	postgresPause   = 10 * time.Millisecond // there, those who wait are next at once
)

// pauseAfter is how long to leave SQLite's write lock free after a turn, so that whoever waited through it gets in.
// SQLite sleeps up to 25 ms between tries at first, 50 ms once it has waited 128 ms, and 100 ms from 228 ms on.
func pauseAfter(turn time.Duration) time.Duration {
	return min(max(turn/2, 25*time.Millisecond), 125*time.Millisecond)
}

const (
	announceEvery = 200     // turns; reading campaigns again is costly for the server
	importCache   = 100_000 // slates and sums that are held in memory
	importPeriods = 20_000  // fewer will do, since in most files a period's rows come together
)

// An Importer writes the rows of one file. Each method reports whether its row changed anything,
// but for those whose rows are counted later, which report false.
type Importer struct {
	q         *session
	now       time.Time
	shared    bool // with a server
	sums      *sums
	changes   map[ad.Change]bool
	repeats   map[[16]byte]int
	campaigns map[string]map[importedAd]int32
	slates    map[int64]bool
	embedded  map[ad.ArticleID]bool
	archived  archivedIDs

	counted, segmented int64 // rows of this turn that were counted later
	held               []*ad.LogRow
	heldWork           int
	weeks              map[int64]bool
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
	im := &Importer{archived: archivedIDs{store: s}, now: now, sums: newSums(), changes: map[ad.Change]bool{}, repeats: map[[16]byte]int{}, embedded: map[ad.ArticleID]bool{}, weeks: map[int64]bool{}}
	for turn, length, more := 1, firstImportTurn, true; more; turn, length = turn+1, importTurn {
		var inTurn int64
		began := time.Now()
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
		if changed += inTurn; more && s.postgres != nil {
			time.Sleep(postgresPause)
		} else if more {
			time.Sleep(pauseAfter(time.Since(began)))
		}
	}
	if !dryRun && !im.shared {
		_ = s.IndexVectors(ctx) // the rows are in; what this leaves stays queued
	}
	return changed, nil
}

func (im *Importer) takeTurn(ctx context.Context, q *session, length time.Duration, next func() (ImportRow, error, bool)) (changed int64, more bool) {
	im.q, im.campaigns, im.slates, im.counted, im.segmented = q, map[string]map[importedAd]int32{}, map[int64]bool{}, 0, 0
	if im.shared = q.serving(); !im.shared {
		q.unhurried()
	}
	defer func() {
		im.writeHeld()
		im.sums.save(q)
		q.flush()
		im.note(im.segmented > 0, ad.SegmentsChanged, "")
		changed += im.counted + im.segmented
	}()
	for started := time.Now(); !q.fail(ctx.Err()) && (!im.shared || time.Since(started) < length); {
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
		} else if len(im.sums.breakdowns.periods) > importPeriods {
			im.sums.breakdowns.save(q)
		}
		if im.shared && length == importTurn && q.onPostgres() && q.link.holdsLog { // pages wait from here on
			break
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

// Segment puts a user in a segment. The row is counted later.
func (im *Importer) Segment(user, segment string) bool {
	im.putSegments(&im.segmented, []any{user, segment})
	return false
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
func (im *Importer) Article(id ad.ArticleID, update ad.ArticleUpdate, e ad.Embedding) bool {
	changed := im.note(im.q.updateArticle(id, update), ad.TopicsChanged, "")
	return im.q.addEmbedding(id, e) || changed
}
