package lm

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// A Key names a question to a model.
type Key = [16]byte

// A Cache keeps answers, so that no question is paid for twice.
type Cache interface {
	// Recall returns an answer for each key, or nil where it has none.
	Recall(context.Context, []Key) ([][]byte, error)
	Remember(ctx context.Context, keys []Key, answers [][]byte, at time.Time) error
}

func keyOf(parts ...any) Key {
	encoded, _ := json.Marshal(parts) // they are texts and prompts
	sum := sha256.Sum256(encoded)
	return Key(sum[:])
}

// Key is equal for equal prompts to one model.
func (p Prompt) Key(model string) Key { return keyOf("chat", model, p.Messages, p.Schema) }

// Cached returns a chat that answers a prompt again as it did the first time.
func (s *Services) Cached(chat Chat) Chat { return cachedChat{chat, s} }

type cachedChat struct {
	Chat
	services *Services
}

func (c cachedChat) Complete(ctx context.Context, p Prompt) (reply Completion, usage ad.Usage, err error) {
	keys := []Key{p.Key(c.Name())}
	known, err := c.services.Store.Recall(ctx, keys)
	if err != nil || known[0] != nil && json.Unmarshal(known[0], &reply) == nil {
		return reply, usage, err
	}
	if reply, usage, err = c.Chat.Complete(ctx, p); err != nil || p.Check != nil && p.Check(reply) != nil {
		return reply, usage, err
	}
	answer, err := json.Marshal(reply)
	if err == nil {
		err = c.services.Store.Remember(context.WithoutCancel(ctx), keys, [][]byte{answer}, c.services.Now())
	}
	return reply, usage, err
}
