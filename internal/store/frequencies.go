package store

import (
	"context"
	"slices"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// frequencies holds, during one transaction, when some users got the ads of campaigns with a frequency cap.
type frequencies struct {
	limits map[string]*ad.Limits
	users  map[string][]*frequency
}

type frequency struct {
	campaign string
	times    []uint32
	changed  bool
}

var frequenciesByUser = newLookup(`SELECT user_id, campaign_id, times FROM frequencies WHERE user_id IN (?) ORDER BY user_id, campaign_id`)

func (q *session) frequencies(users []string, limits map[string]*ad.Limits) *frequencies {
	f := &frequencies{limits, map[string][]*frequency{}}
	var user, campaign string
	var times []byte
	lookUp(q, frequenciesByUser, users, func() {
		f.users[user] = append(f.users[user], &frequency{campaign: campaign, times: unpack(make([]uint32, len(times)/4), times)})
	}, &user, &campaign, &times)
	return f
}

// full reports whether the user has had all that the campaign allows in the window that ends now.
func (f *frequencies) full(user string, seen *frequency, now time.Time) bool {
	limits := f.limits[seen.campaign]
	if !limits.PerUser(user) || len(seen.times) < limits.Frequency.Impressions {
		return false
	}
	oldest := seen.times[len(seen.times)-limits.Frequency.Impressions]
	return now.Before(time.Unix(int64(oldest), 0).Add(limits.Frequency.Window()))
}

// take counts an ad for a user, and reports whether there was room for it.
func (f *frequencies) take(user, campaign string, now time.Time) bool {
	i := slices.IndexFunc(f.users[user], func(seen *frequency) bool { return seen.campaign == campaign })
	if i < 0 {
		i, f.users[user] = len(f.users[user]), append(f.users[user], &frequency{campaign: campaign})
	}
	seen := f.users[user][i]
	if f.full(user, seen, now) {
		return false
	}
	// Rounding up keeps the window from ending early. Times within it all stay, in case the cap is raised.
	lapsed := now.Add(-f.limits[campaign].Frequency.Window()).Unix()
	seen.times = slices.DeleteFunc(seen.times, func(at uint32) bool { return int64(at) < lapsed })
	seen.times, seen.changed = append(seen.times, uint32(now.Add(time.Second-1).Unix())), true
	slices.Sort(seen.times)
	return true
}

func (f *frequencies) barred(user string, now time.Time) (campaigns []string) {
	for _, seen := range f.users[user] {
		if f.full(user, seen, now) {
			campaigns = append(campaigns, seen.campaign)
		}
	}
	return campaigns
}

var setFrequencies = newBulk("frequencies", 4, `(user_id, campaign_id) DO UPDATE SET times = excluded.times, expires = excluded.expires`)

func (f *frequencies) save(q *session) {
	var cells []any
	for user, all := range f.users {
		for _, seen := range all {
			if seen.changed {
				expires := int64(slices.Max(seen.times)) + int64(f.limits[seen.campaign].Frequency.Window().Seconds())
				cells = append(cells, user, seen.campaign, pack(seen.times), expires)
			}
		}
	}
	q.insert(setFrequencies, cells)
}

// Barred lists the campaigns of which a user has had enough for now.
func (s *Store) Barred(ctx context.Context, userID string, now time.Time) (campaigns []string, err error) {
	err = s.read(ctx, func(q *session) {
		limits := map[string]*ad.Limits{}
		for _, c := range q.campaigns(`id IN (SELECT campaign_id FROM frequencies WHERE user_id = $1)`, userID) {
			limits[c.ID] = c.Limits()
		}
		campaigns = q.frequencies([]string{userID}, limits).barred(userID, now)
	})
	return campaigns, err
}

// ForgetFrequencies drops the counts whose window has passed, a few users at a time.
func (s *Store) ForgetFrequencies(ctx context.Context, now time.Time) error {
	for after := ""; ; {
		var last string
		err := s.read(ctx, func(q *session) {
			q.query(`SELECT coalesce(max(user_id), '') FROM
				(SELECT user_id FROM frequencies WHERE user_id > $1 AND expires < $2 ORDER BY user_id LIMIT 1000) page`, after, now.Unix()).first(&last)
		})
		if err != nil || last == "" {
			return err
		}
		err = s.write(ctx, func(q *session) {
			q.exec(`DELETE FROM frequencies WHERE user_id > $1 AND user_id <= $2 AND expires < $3`, after, last, now.Unix())
		})
		if after = last; err != nil {
			return err
		}
	}
}
