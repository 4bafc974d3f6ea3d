package engine

import "github.com/adloop/adloop/internal/ad"

// Record stamps checked events with the time, logs them, and returns a receipt for each once they are on disk.
func (e *Engine) Record(events []ad.Event) ([]ad.Receipt, error) {
	now := e.options.Now()
	for i := range events {
		events[i].At = now
	}
	receipts, err := e.commit(&ad.Batch{Events: events})
	if err != nil {
		return nil, err
	}
	campaigns := *e.campaigns.Load()
	for i := range receipts {
		if c := campaigns[receipts[i].CampaignID]; c != nil {
			c.observe(events[i].Type, &receipts[i], now)
		}
	}
	for i := range receipts {
		if c := campaigns[receipts[i].CampaignID]; c != nil {
			c.refresh(now, false)
		}
	}
	return receipts, nil
}

// Ignore counts a call to an event URL that is not a reader's, by its reason.
func (e *Engine) Ignore(campaignID string, reason ad.Reason) error {
	_, err := e.commit(&ad.Batch{Refusals: []ad.Refusal{{CampaignID: campaignID, Reason: reason}}})
	return err
}

// Refresh lets the events that wait move their campaigns' probabilities.
func (e *Engine) Refresh() {
	now := e.options.Now()
	for _, c := range *e.campaigns.Load() {
		c.refresh(now, true)
	}
}
