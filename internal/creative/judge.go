package creative

import (
	"context"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/lm"
)

// Consult returns a judge's opinion of a draft. One that breaks a hard rule is not worth a call, and gets none.
func (g Gate) Consult(ctx context.Context, judge lm.Chat, d Draft, article ad.Page) (ad.Judgement, error) {
	if breaksRule(g.Rules.Admit(d, article)) {
		return ad.Judgement{}, nil
	}
	return lm.Judge(ctx, judge, lm.Case{Brand: g.Rules.Brand, Article: article.Title, Text: d.Text})
}
