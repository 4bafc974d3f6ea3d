package lm

import (
	"sync"
	"time"
)

// A Store keeps what calls cost and what they answered.
type Store interface {
	Ledger
	Cache
}

// Services are the language models of a server or a command. Any of the three may be nil.
type Services struct {
	Writer   Chat
	Judge    Chat
	Embedder Embedder
	Critic   bool    // the writer's program has its third step
	Budget   *Budget // nil for a command that a person runs
	Store    Store
	Now      func() time.Time

	meter    meter
	centring sync.Mutex
	centre   []float32
}

// WriterFor returns the writer, with its calls charged to an account.
func (s *Services) WriterFor(a Account) Chat { return meteredChat{s.Writer, s, a} }
