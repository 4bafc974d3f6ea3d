package ad

import "time"

// A Tally counts events. Rates are per impression.
type Tally struct {
	Impressions int64   `json:"impressions"`
	Viewable    int64   `json:"viewable"`
	Clicks      int64   `json:"clicks"`
	Conversions int64   `json:"conversions"`
	Value       float64 `json:"conversion_value"`
}

// Add adds another tally to this one.
func (t *Tally) Add(u Tally) {
	t.Impressions += u.Impressions
	t.Viewable += u.Viewable
	t.Clicks += u.Clicks
	t.Conversions += u.Conversions
	t.Value += u.Value
}

// Count adds one event.
func (t *Tally) Count(event EventType, value float64) {
	*[...]*int64{&t.Impressions, &t.Viewable, &t.Clicks, &t.Conversions}[event]++
	t.Value += value
}

// Rate returns the click rate, or 0 before the first impression.
func (t Tally) Rate() float64 { return float64(t.Clicks) / float64(max(t.Impressions, 1)) }

// A Total is all that happened in a campaign for one reason.
type Total struct {
	CampaignID string
	Reason     Reason
	Requests   int64
	Tally
}

// A CandidateResult is a candidate's row in a report.
type CandidateResult struct {
	CandidateID string `json:"candidate_id"`
	CampaignID  string `json:"campaign_id"`
	AnchorID    string `json:"anchor_id"`
	Text        string `json:"text"`
	Generated   bool   `json:"generated"`
	Status      Status `json:"status"`
	Tally
	ClickRate float64 `json:"click_rate"`
}

// PeriodLength divides every time zone's offset, so that periods add up to its days.
const PeriodLength = 15 * time.Minute

// A Period holds the events of the decisions that were made in it.
type Period struct {
	Start time.Time
	Tally
}

// A PlacementResult is a placement's row in a report.
type PlacementResult struct {
	Placement string `json:"placement"`
	Tally
	ClickRate float64 `json:"click_rate"`
}

// A BlockedArticle is an article on which ads were withheld.
type BlockedArticle struct {
	URL      string `json:"url"`
	Title    string `json:"title"`
	Category string `json:"category"`
	Requests int64  `json:"requests"`
}

// Results are the stored figures that a report is made from.
type Results struct {
	Totals            []Total
	Candidates        []CandidateResult
	BlockedByCategory map[string]int64
	BlockedArticles   []BlockedArticle // those that cost most
	Placements        []PlacementResult
	Holdout           []HoldoutCell
	Programs          []ProgramResult
	Costs             []Cost
}
