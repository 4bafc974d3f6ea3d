package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// erasureSetting changes whenever decisions in the database lose their user.
const erasureSetting = "erasure"

// personalTables have rows that are about one user and nothing else.
var personalTables = []string{"user_segments", "touches", "further_orders", "frequencies"}

// Erased says what an erasure found.
type Erased struct {
	Decisions         int64 `json:"decisions" doc:"Decisions in the database that no longer name a user."`
	ArchivedDecisions int64 `json:"archived_decisions" doc:"The same in the archives."`
	OtherRows         int64 `json:"other_rows" doc:"Segments, touches, orders and frequency counts that were deleted."`
}

// Erase forgets some users. Their decisions stay, as those of unknown readers, so every total does too.
// If it fails midway, erasing the same users again does the rest.
func (s *Store) Erase(ctx context.Context, userIDs []string) (Erased, error) {
	e := eraser{Store: s, users: map[string]bool{}}
	for _, id := range userIDs {
		if err := ad.CheckText("a user id", id, 1, ad.MaxUserID); err != nil {
			return Erased{}, err
		}
		e.users[id] = true
	}
	s.archive.erasing.Lock()
	defer s.archive.erasing.Unlock()
	for _, step := range []func(context.Context) error{e.inLog, e.inOtherTables, e.inArchives, s.scrub} {
		if err := step(ctx); err != nil {
			return e.Erased, err
		}
	}
	defer s.forgetWAL()
	return e.Erased, s.write(ctx, func(q *session) {
		q.audit("erased users", "", fmt.Sprintf("users: %d\ndecisions: %d\nother rows: %d", len(e.users), e.Decisions+e.ArchivedDecisions, e.OtherRows))
	})
}

type eraser struct {
	*Store
	Erased
	users map[string]bool
}

// theirs returns a condition that a table's user_id meets if it may be one of the users', with parameters from $3 on.
func (e *eraser) theirs() (condition string, args []any) {
	const listed = 50
	if len(e.users) > listed {
		return `user_id IS NOT NULL`, nil
	}
	for id := range e.users {
		args = append(args, id)
		condition += fmt.Sprint(", $", 2+len(args))
	}
	return `user_id IN (NULL` + condition + `)`, args
}

func (e *eraser) inLog(ctx context.Context) error {
	theirs, args := e.theirs()
	for from := firstID(time.Time{}); from != nil; {
		var found []ad.RequestID
		err := e.read(ctx, func(q *session) {
			page := q.nextPage(&from)
			var id []byte
			var user string
			for range q.query(`SELECT id, user_id FROM decisions WHERE id >= $1 AND id < $2 AND `+theirs, append([]any{page[0], page[1]}, args...)...).each(&id, &user) {
				if e.users[user] {
					found = append(found, ad.RequestID(id))
				}
			}
		})
		if err == nil {
			err = e.inTurns(ctx, len(found), func(q *session, i int) { q.forgetUser(found[i]) }, func(from, upTo int) { e.Decisions += int64(upTo - from) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// forgetUser does to a decision in the database what forget does to a record.
func (q *session) forgetUser(id ad.RequestID) {
	q.lockLog()
	var r logRecord
	if !q.query(`SELECT campaign_id, reason, user_id, holdout_share FROM decisions WHERE id = $1 AND user_id IS NOT NULL`, id[:]).
		first(&r.CampaignID, (*string)(&r.Reason), &r.User.ID, &r.HoldoutShare) {
		return
	}
	var event int64
	for range q.query(`SELECT type FROM events WHERE request_id = $1 AND type IN (0, 2)`, id[:]).each(&event) {
		r.Events[event] = true
	}
	moved := holdoutSums{}
	r.forget(moved)
	moved.move(q)
	q.later(`UPDATE decisions SET user_id = NULL, features = NULL, foreign_id = NULL WHERE id = $1`, id[:])
	q.later(`UPDATE events SET user_id = NULL, campaign_id = NULL, order_id = NULL WHERE request_id = $1`, id[:])
	q.set(erasureSetting, rand.Text())
}

// forget takes all that may tell who the reader was out of a record. The holdout counts unknown readers apart, so its events move there.
func (r *logRecord) forget(moved holdoutSums) {
	known, counts := r.HoldoutCell()
	r.User.ID, r.User.Features, r.ForeignID, r.orderID = "", nil, "", ""
	for i := range r.LaterOrders {
		r.LaterOrders[i].ID = ""
	}
	if !counts {
		return
	}
	unknown, _ := r.HoldoutCell()
	for _, event := range []ad.EventType{ad.Impression, ad.Click} {
		if r.Events[event] {
			entry(moved, unknown).Count(event, 0)
			if from := entry(moved, known); event == ad.Click {
				from.Clicks--
			} else {
				from.Impressions--
			}
		}
	}
}

// move saves changes that may empty a cell.
func (s holdoutSums) move(q *session) {
	cells := slices.Collect(maps.Keys(s))
	s.save(q)
	for _, c := range cells {
		q.later(`DELETE FROM holdout_cells WHERE campaign_id = $1 AND share = $2 AND held_out = $3 AND user_group = $4 AND impressions = 0 AND clicks = 0 AND converted = 0`,
			c.CampaignID, c.Share, c.HeldOut, int64(c.Group))
	}
}

// inOtherTables comes after inLog, since archiving copies orders from the log.
func (e *eraser) inOtherTables(ctx context.Context) error {
	type deletion struct {
		statement string
		args      []any
		rows      int64
	}
	var deletions []deletion
	segments := false
	err := e.read(ctx, func(q *session) {
		for _, table := range personalTables {
			for user := range e.users {
				var rows int64
				if q.query(`SELECT count(*) FROM `+table+` WHERE user_id = $1`, user).first(&rows); rows > 0 {
					deletions = append(deletions, deletion{`DELETE FROM ` + table + ` WHERE user_id = $1`, []any{user}, rows})
					segments = segments || table == "user_segments"
				}
			}
		}
		theirs, args := e.theirs()
		var order, campaign, user string
		for range q.query(`SELECT order_id, campaign_id, user_id FROM archived_orders WHERE order_id >= $1 AND campaign_id >= $2 AND `+theirs,
			append([]any{"", ""}, args...)...).each(&order, &campaign, &user) {
			if e.users[user] {
				deletions = append(deletions, deletion{`DELETE FROM archived_orders WHERE order_id = $1 AND campaign_id = $2`, []any{order, campaign}, 1})
			}
		}
	})
	if err != nil {
		return err
	}
	if segments { // last, since each server then reads all segments again
		defer func() {
			_ = e.write(context.WithoutCancel(ctx), func(q *session) { q.changed(ad.SegmentsChanged, "") }) // the steps that follow meet the same error
		}()
	}
	return e.inTurns(ctx, len(deletions), func(q *session, i int) { q.later(deletions[i].statement, deletions[i].args...) }, func(from, upTo int) {
		for _, d := range deletions[from:upTo] {
			e.OtherRows += d.rows
		}
	})
}

// inArchives comes after inLog too, so a file that is begun later cannot get the users from the database.
func (e *eraser) inArchives(ctx context.Context) error {
	clean := map[string]bool{}
	err := again(ctx, func() error {
		var m manifest
		var unfiled bool
		err := e.read(ctx, func(q *session) {
			m, unfiled = e.manifest(q), q.query(`SELECT 1 FROM archives WHERE state <> 'filed'`).first(new(int))
		})
		if err != nil {
			return err
		} else if err := m.present(); err != nil {
			return e.unchanged(ctx, m, err)
		}
		if unfiled {
			if err := m.writable(); err != nil { // or a leftover that names the user would stay
				return err
			} else if err := e.sweep(ctx, m, `TRUE`); err != nil {
				return err
			} else if m, err = e.readManifest(ctx); err != nil {
				return err
			}
		}
		for _, f := range m.files {
			if !clean[f.name] {
				if err := e.inArchive(ctx, m, f, clean); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return ad.Errorf(ad.Unavailable, "the database has forgotten them, but the archives have not, so erase them again once this is put right: %v", err)
	}
	return nil
}

func (e *eraser) inArchive(ctx context.Context, m manifest, f archiveFile, clean map[string]bool) error {
	named := false
	err := m.each(f, columnsNamed(userIDColumn), func(rows []logRecord) error {
		for i := range rows {
			named = named || e.users[rows[i].User.ID]
		}
		return ctx.Err()
	})
	if err != nil {
		return e.unchanged(ctx, m, err)
	} else if !named {
		clean[f.name] = true
		return nil
	}
	var found []logRecord
	var archivedOnly int64
	err = e.file(ctx, m, f.first, f.last, []archiveFile{f}, func(w *archiveWriter) error {
		return m.each(f, columnsFor(everyDetail), func(rows []logRecord) error {
			for i := range rows {
				if e.users[rows[i].User.ID] {
					found = append(found, rows[i])
					rows[i].forget(holdoutSums{})
				}
			}
			return w.append(rows)
		})
	}, func(q *session, name string) {
		moved, overlaps := holdoutSums{}, q.firstDecision(f.first, afterID(f.last)) != nil
		for _, r := range found {
			if !overlaps || q.firstDecision(r.ID[:], afterID(r.ID[:])) == nil { // else its events moved with the database's copy
				r.forget(moved)
				archivedOnly++
			}
		}
		moved.move(q)
		clean[name] = true
	})
	if err == nil {
		e.ArchivedDecisions += archivedOnly
	}
	return err
}
