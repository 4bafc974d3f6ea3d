package learn

import (
	"context"
	"errors"
	"sync"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/lm"
)

var errNoCalls = errors.New("the budget of calls is spent")

// A callBudget counts the prompts of a compilation. A prompt counts the first time that it is answered, even
// from the cache, so a compilation that resumes takes the same path and costs no more in all.
type callBudget struct {
	limit    int
	progress func(share float64) // may be nil

	mu       sync.Mutex
	calls    int
	answered map[lm.Key]bool
}

func (b *callBudget) used() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.calls
}

func (b *callBudget) take(key lm.Key) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.answered[key] {
		return nil
	} else if b.calls == b.limit {
		return errNoCalls
	}
	if b.calls++; b.progress != nil {
		b.progress(float64(b.calls) / float64(b.limit))
	}
	return nil
}

func (b *callBudget) settle(key lm.Key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.answered == nil {
		b.answered = map[lm.Key]bool{}
	}
	b.answered[key] = true
}

// A countedChat has a cache behind it.
type countedChat struct {
	lm.Chat
	budget *callBudget
}

func (c countedChat) Complete(ctx context.Context, p lm.Prompt) (lm.Completion, ad.Usage, error) {
	key := p.Key(c.Name())
	if err := c.budget.take(key); err != nil {
		return lm.Completion{}, ad.Usage{}, err
	}
	reply, usage, err := c.Chat.Complete(ctx, p)
	if err == nil && (p.Check == nil || p.Check(reply) == nil) {
		c.budget.settle(key)
	}
	return reply, usage, err
}
