package campaignfile

import (
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/table"
)

// restraints are the columns without which a campaign would serve more than was meant, with how many letters a misspelling
// may be off, and headings that may mean the same. No typos are allowed where an everyday heading is close, as sizes is to sites.
var restraints = map[string]struct {
	typos      int
	lookalikes string
}{
	"paused": {2, "active is_active enabled is_paused"},
	"start":  {1, "flight_start begin"}, "end": {0, "ends flight_end until expires"},
	"max_impressions":       {3, "impressions impression_cap impression_goal booked_impressions total_impressions cap"},
	"max_daily_impressions": {3, "daily_impressions daily_limit"},
	"frequency_cap":         {2, "frequency freq_cap"},
	"exclude_keywords":      {2, "negative_keywords blocked_keywords"},
	"placements":            {2, ""}, "topics": {1, ""}, "keywords": {2, ""}, "segments": {2, ""}, "devices": {1, ""},
}

var stoppedStates = []string{"paused", "inactive", "disabled", "stopped", "removed", "archived", "draft", "cancelled", "canceled", "on hold"} //nolint:misspell // as sheets spell it

// checkStatus refuses a row that another ad server's export calls paused, and that would serve here.
func checkStatus(r *table.Reader) {
	for _, column := range []string{"status", "campaign_status"} {
		if status := r.Field(column).String(); slices.Contains(stoppedStates, strings.ToLower(status)) && !r.Has("paused") {
			_ = r.Failf("%s is %q, but only the column paused keeps a campaign from serving; add it, with yes or no", column, status) // the reader keeps it
		}
	}
}
