// Package lm is what adloop asks of a language model, whichever service runs it:
// completions and embeddings, counted, kept within a budget, and cached.
package lm

import (
	"context"
	"encoding/json"

	"github.com/adloop/adloop/internal/ad"
)

// A Message is one turn of a chat. Its role is system, user or assistant.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// A Prompt asks for JSON that fits its Schema or, if it has none, for the likeliest first tokens of a reply.
type Prompt struct {
	Name     string // of the schema
	Messages []Message
	Schema   json.RawMessage
	Check    func(Completion) error // a cache keeps only the replies that pass; nil passes all
}

// A Completion is a reply that the model finished.
type Completion struct {
	JSON   json.RawMessage `json:",omitempty"` // one object, which may not fit the schema
	Tokens []Token         // for a prompt without a schema
}

// A Token is one that a reply might have started with.
type Token struct {
	Text    string
	LogProb float64
}

// A Chat completes prompts. It is safe for concurrent use.
type Chat interface {
	Name() string
	// Complete reports what it used even when it fails. Its error is a *Failure, unless the context ended.
	Complete(context.Context, Prompt) (Completion, ad.Usage, error)
}

// An Embedder turns texts into vectors. It is safe for concurrent use.
type Embedder interface {
	Name() string
	// Embed returns a vector for each text, all of one length: a unit vector, or nil for a blank text.
	// It reports usage and errors as Chat.Complete does.
	Embed(ctx context.Context, texts []string) ([][]float32, ad.Usage, error)
}
