package lm

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// A Ledger keeps usage by UTC day.
type Ledger interface {
	AddCost(ctx context.Context, at time.Time, cost ad.Cost) error
	TokensOn(ctx context.Context, day time.Time) (map[ad.Purpose]int64, error)
}

// A Budget is the tokens that all servers together may use in a UTC day. Embedding has its own, since its tokens cost far less.
type Budget struct{ Chat, Embedding int64 }

// DefaultBudget is enough for a hundred articles' drafts, and for embedding 10,000 articles.
var DefaultBudget = Budget{Chat: 500_000, Embedding: 5_000_000}

// An Account says whom a call is charged to.
type Account struct {
	CampaignID string
	Purpose    ad.Purpose
	Spare      bool // the work can wait, so it stops when half of the day's budget is spent
}

// A meter counts what calls use, and refuses those that the budget has no room for.
type meter struct {
	mu       sync.Mutex
	inFlight [2]int64  // estimates for the calls under way: of chat, and of embedding
	unsaved  []ad.Cost // no call is made until the ledger has these
}

// charge makes a call that is expected to use about so many tokens.
func (s *Services) charge(ctx context.Context, a Account, estimate int64, call func() (ad.Usage, error)) error {
	m, pot := &s.meter, 0
	if a.Purpose == ad.ForEmbedding {
		pot = 1
	}
	m.mu.Lock()
	err := s.admit(ctx, a, m.inFlight[pot])
	if err == nil {
		m.inFlight[pot] += estimate
	}
	m.mu.Unlock()
	if err != nil {
		return err
	}

	usage, err := call()
	if s.Budget == nil {
		a.Purpose = ad.ForCommands
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.inFlight[pot] -= estimate; usage != (ad.Usage{}) {
		m.unsaved = append(m.unsaved, ad.Cost{CampaignID: a.CampaignID, Purpose: a.Purpose, Usage: usage})
	}
	_ = s.save(context.WithoutCancel(ctx)) // the reply is paid for; the next call reports the error
	return err
}

// SaveCosts records what calls have used while the store was down, so that other servers count it too.
func (s *Services) SaveCosts(ctx context.Context) error {
	if s == nil {
		return nil
	}
	s.meter.mu.Lock()
	defer s.meter.mu.Unlock()
	return s.save(ctx)
}

func (s *Services) save(ctx context.Context) error {
	for m := &s.meter; len(m.unsaved) > 0; m.unsaved = m.unsaved[1:] {
		if err := s.Store.AddCost(ctx, s.Now(), m.unsaved[0]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Services) admit(ctx context.Context, a Account, used int64) error {
	if err := s.save(ctx); err != nil || s.Budget == nil {
		return err
	}
	today, err := s.Store.TokensOn(ctx, s.Now())
	if err != nil {
		return err
	}
	limit, flag, purposes := s.Budget.Chat, "--daily-tokens", []ad.Purpose{ad.ForWriting, ad.ForJudging, ad.ForCompiling}
	if !slices.Contains(purposes, a.Purpose) {
		limit, flag, purposes = s.Budget.Embedding, "--daily-embed-tokens", []ad.Purpose{ad.ForEmbedding}
	}
	for _, purpose := range purposes {
		used += today[purpose]
	}
	if used >= limit || a.Spare && used >= limit/2 {
		return Fail(OverBudget, "%s is %d; work resumes at midnight UTC", flag, limit)
	}
	return nil
}

// Estimates of a call's tokens, which count against the budget until the real figure is known.
const (
	bytesPerToken = 4
	replyTokens   = 100
)

type meteredChat struct {
	Chat
	services *Services
	account  Account
}

func (c meteredChat) Complete(ctx context.Context, p Prompt) (reply Completion, usage ad.Usage, err error) {
	size := 0
	for _, m := range p.Messages {
		size += len(m.Content)
	}
	err = c.services.charge(ctx, c.account, int64(size/bytesPerToken+replyTokens), func() (ad.Usage, error) {
		reply, usage, err = c.Chat.Complete(ctx, p)
		return usage, err
	})
	return reply, usage, err
}
