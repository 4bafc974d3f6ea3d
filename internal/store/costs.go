package store

import (
	"context"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

func dayOf(t time.Time) int64 { return t.Unix() / 86_400 }

// AddCost adds usage to that of its UTC day.
func (s *Store) AddCost(ctx context.Context, at time.Time, c ad.Cost) error {
	return s.write(unfenced(ctx), func(q *session) {
		q.exec(`INSERT INTO costs VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (day, campaign_id, purpose) DO UPDATE
			SET calls = costs.calls + $4, input_tokens = costs.input_tokens + $5, output_tokens = costs.output_tokens + $6`,
			dayOf(at), c.CampaignID, string(c.Purpose), c.Calls, c.InputTokens, c.OutputTokens)
	})
}

// TokensOn returns the tokens that were used on a UTC day.
func (s *Store) TokensOn(ctx context.Context, day time.Time) (map[ad.Purpose]int64, error) {
	tokens := map[ad.Purpose]int64{}
	err := s.glance(ctx, func(q *session) {
		for _, c := range q.costs(`day = $1`, dayOf(day)) {
			tokens[c.Purpose] += c.Tokens()
		}
	})
	return tokens, err
}

func (q *session) costs(where string, args ...any) []ad.Cost {
	costs := []ad.Cost{}
	var c ad.Cost
	for range q.query(`SELECT campaign_id, purpose, sum(calls), sum(input_tokens), sum(output_tokens) FROM costs WHERE `+where+`
		GROUP BY campaign_id, purpose ORDER BY campaign_id, purpose`, args...).each(&c.CampaignID, &c.Purpose, &c.Calls, &c.InputTokens, &c.OutputTokens) {
		costs = append(costs, c)
	}
	return costs
}
