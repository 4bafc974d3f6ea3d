package console

import (
	"context"
	"net/url"
)

// WorkOutExamples answers a question on the page of attribution, about a brand, and one on that of what-if, so that a demo has no empty page.
func (c *Console) WorkOutExamples(ctx context.Context, brand string) error {
	a := &analysis{Console: c}
	for _, t := range []task{a.attributionTask(newForm(url.Values{"brand": {brand}}), 0), a.whatIfTask(newForm(url.Values{"policy": {"uniform"}}), 0)} {
		id, err := c.Store.StartTask(ctx, t.record(c.Now()))
		if err != nil {
			return err
		}
		a.run(ctx, id, t)
	}
	return nil
}
