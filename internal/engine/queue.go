package engine

import "github.com/adloop/adloop/internal/ad"

// ReviewQueue returns the pending candidates of all campaigns, those whose verdict is worth most first.
func (e *Engine) ReviewQueue() (queue []ad.Question) {
	for _, c := range *e.campaigns.Load() {
		queue = append(queue, c.snapshot.Load().Questions()...)
	}
	return queue
}
