package cli

import (
	"context"
	"hash/fnv"
	"math/rand/v2"
	"slices"

	"github.com/adloop/adloop/bandit"
	"github.com/adloop/adloop/internal/table"
)

// A drawnAd is the ad for one user.
type drawnAd struct {
	User       string  `json:"user"`
	Segment    *string `json:"segment"`
	Posterior  string  `json:"posterior"` // "segment", or "pooled" for a user in none
	Ad         string  `json:"ad"`
	Propensity float64 `json:"propensity"`

	from *segmentPosteriors
}

// draw depends on the seed and the user's id, and not on who else is asked for.
func (r *recommendation) draw(user string, segment int32) drawnAd {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(user)) // it cannot fail
	var random rand.PCG
	random.Seed(r.seed, hash.Sum64())
	from := r.byNumber[segment+1]
	drawn := &from.Ads[bandit.Draw(from.chances, float64(random.Uint64()>>11)/(1<<53))]
	if segment == notIndexed {
		return drawnAd{user, nil, "pooled", drawn.Ad, drawn.PBest, from}
	}
	return drawnAd{user, &from.Segment, "segment", drawn.Ad, drawn.PBest, from}
}

// readUsers takes in the whole file, so that a fault in it leaves nothing half written.
func (a *app) readUsers(ctx context.Context, f *recommendFlags, u *audience, r *recommendation) error {
	var rows, unknown int
	// The file of segments may serve as that of users, so a second column is allowed.
	err := a.readUserTable(ctx, f, f.users, []table.Column{optional("ignored")}, func(p *userPart, r *table.Reader, user table.Field) {
		for r.Next() {
			p.keep(idBytes(r, user, "user"))
		}
		u.members.findAll(p.users)
	}, func(p *userPart) error {
		asked := askedUsers{string(p.text), slices.Clone(p.ends), make([]int32, len(p.users))}
		for i, user := range p.users {
			asked.segments[i] = user.number
			unknown += int(oneIf(user.number == notIndexed))
		}
		r.asked, rows = append(r.asked, asked), rows+len(p.users)
		return nil
	})
	if err == nil && unknown > 0 {
		a.warn("%s: %d of its %s %s in no segment, and given the pooled posterior.", f.users, unknown, count(rows, "user"), isOrAre(unknown))
	}
	return err
}

// askedUsers are some rows of --users.
type askedUsers struct {
	ids      string // end to end
	ends     []int
	segments []int32
}

// drawAll yields an ad for each row of --users.
func (r *recommendation) drawAll(yield func(drawnAd) bool) {
	for _, part := range r.asked {
		start := 0
		for i, end := range part.ends {
			if !yield(r.draw(part.ids[start:end], part.segments[i])) {
				return
			}
			start = end
		}
	}
}
