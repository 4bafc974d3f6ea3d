package store

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// DefaultRewardWindow is how long a decision waits for its click before training reads it.
const DefaultRewardWindow = 30 * time.Minute

const servingSetting = "serving"

func (q *session) setting(name string) (value string) {
	q.query(`SELECT value FROM settings WHERE name = $1`, name).first(&value)
	return value
}

func (q *session) set(name, value string) {
	q.exec(`INSERT INTO settings VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value`, name, value)
}

// Setting returns a value that adloop has noted for itself, or "".
func (s *Store) Setting(ctx context.Context, name string) (value string, err error) {
	err = s.glance(ctx, func(q *session) { value = q.setting(name) })
	return value, err
}

// SetSetting notes a value for Setting.
func (s *Store) SetSetting(ctx context.Context, name, value string) error {
	return s.write(ctx, func(q *session) { q.set(name, value) })
}

// StartServing records that a server runs on the database, and with which reward window.
// It returns the key that signs event URLs, which is made once and then kept.
func (s *Store) StartServing(ctx context.Context, rewardWindow time.Duration) (signingKey []byte, err error) {
	err = s.write(ctx, func(q *session) {
		if q.setting(signingKeySetting) == "" {
			q.set(signingKeySetting, rand.Text())
		}
		signingKey = []byte(q.setting(signingKeySetting))
		q.set("reward_window", rewardWindow.String())
		q.set(servingSetting, "yes")
	})
	return signingKey, err
}

// StopServing records that imports need no longer make way for a server.
func (s *Store) StopServing(ctx context.Context) error {
	return s.write(ctx, func(q *session) { q.set(servingSetting, "") })
}

// Serving reports whether a server runs on the database, or did when it was last killed.
func (s *Store) Serving(ctx context.Context) (serving bool, err error) {
	err = s.read(ctx, func(q *session) { serving = q.serving() })
	return serving, err
}

func (q *session) serving() bool { return q.setting(servingSetting) != "" || q.attended() }

// RewardWindow returns the window that the server last ran with.
func (s *Store) RewardWindow(ctx context.Context) (window time.Duration, err error) {
	window = DefaultRewardWindow
	err = s.read(ctx, func(q *session) {
		if stored := q.setting("reward_window"); stored != "" {
			var err error
			window, err = time.ParseDuration(stored)
			q.fail(err)
		}
	})
	return window, err
}

// probeBytes is more than a usual commit needs, so that a disk with a few pages left still counts as full.
const probeBytes = 256 << 10

// Probe takes some room and gives it back, to learn whether commits succeed.
func (s *Store) Probe(ctx context.Context) error {
	if s.postgres != nil {
		return s.probeLog(ctx)
	}
	const forget = `DELETE FROM settings WHERE name = 'probe'`
	err := s.write(ctx, func(q *session) {
		q.exec(forget)
		q.set("probe", strings.Repeat(rand.Text()[:16], probeBytes/16))
	})
	if err != nil {
		return err
	}
	return s.write(ctx, func(q *session) { q.exec(forget) })
}

// probeLog waits for no write, since on Postgres commits do not either.
func (s *Store) probeLog(ctx context.Context) error {
	if err := s.logging.enter(ctx); err != nil {
		return err
	}
	defer s.logging.leave()
	noise := make([]byte, probeBytes) // which cannot be compressed
	_, _ = rand.Read(noise)           // it never fails
	return s.logging.note(s.run(ctx, logging, func(q *session) {
		q.makePartition(time.Now().UTC())
		q.later(`INSERT INTO slates VALUES ($1, 0, $2) ON CONFLICT DO NOTHING`, int64(0), noise)
		q.later(`DELETE FROM slates WHERE id = 0 AND odds = $1`, noise)
	}))
}

// changed tells running servers to read something again. Each thing has one row, so the table stays small.
func (q *session) changed(kind ad.ChangeKind, key string) {
	q.later(`INSERT INTO changes VALUES ($1, $2, (SELECT coalesce(max(serial), 0) + 1 FROM changes))
		ON CONFLICT (kind, key) DO UPDATE SET serial = excluded.serial`, string(kind), key)
}

// Changes lists what has changed since a serial, oldest first.
func (s *Store) Changes(ctx context.Context, after int64) (changes []ad.Change, err error) {
	err = s.glance(ctx, func(q *session) {
		var c ad.Change
		for range q.query(`SELECT serial, kind, key FROM changes WHERE serial > $1 ORDER BY serial`, after).each(&c.Serial, &c.Kind, &c.Key) {
			changes = append(changes, c)
		}
	})
	return changes, err
}
