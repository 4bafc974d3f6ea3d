package engine

import (
	"sync"

	"github.com/adloop/adloop/internal/ad"
)

const (
	maxHeldClicks = 100_000
	heldAtOnce    = 1000 // in one commit
)

// heldClicks are those whose readers were sent on while the store was down. Nobody will send them again.
type heldClicks struct {
	mu  sync.Mutex
	ids map[ad.RequestID]struct{}
}

// HoldClick keeps in memory a click that could not be logged, until it can be.
func (e *Engine) HoldClick(id ad.RequestID) {
	e.held.mu.Lock()
	defer e.held.mu.Unlock()
	if e.held.ids == nil {
		e.held.ids = map[ad.RequestID]struct{}{}
	}
	if len(e.held.ids) < maxHeldClicks {
		e.held.ids[id] = struct{}{}
	}
}

func (h *heldClicks) take() (clicks []ad.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for id := range h.ids {
		delete(h.ids, id)
		if clicks = append(clicks, ad.Event{RequestID: id, Type: ad.Click}); len(clicks) == heldAtOnce {
			break
		}
	}
	return clicks
}

func (e *Engine) logHeldClicks() {
	for !e.storeDown.Load() {
		clicks := e.held.take()
		if len(clicks) == 0 {
			return
		}
		if _, err := e.Record(clicks); ad.CodeOf(err) == ad.Unavailable {
			for _, click := range clicks {
				e.HoldClick(click.RequestID)
			}
		}
	}
}
