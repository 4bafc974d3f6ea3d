package campaignfile

import (
	"fmt"

	"github.com/agnivade/levenshtein"

	"github.com/adloop/adloop/internal/table"
)

// restraints are the columns without which a campaign would serve more than was meant, by how many letters a misspelling may be off.
// Those that are close to an everyday heading, as sites is to sizes, are left out.
var restraints = map[string]int{
	"paused": 2, "start": 1, "max_impressions": 3, "max_daily_impressions": 3, "frequency_cap": 2,
	"placements": 2, "topics": 1, "keywords": 2, "exclude_keywords": 2, "segments": 2, "devices": 1,
}

// checkSpelling refuses a file that has an unknown column in place of a restraint with nearly that name.
func checkSpelling(r *table.Reader) error {
	for _, name := range r.Unread(Columns()) {
		for _, s := range settings {
			if slack := restraints[s.column]; slack > 0 && len(name) <= 2*len(s.column) && !r.Has(s.column) && levenshtein.ComputeDistance(name, s.column) <= slack {
				return &table.Error{Message: fmt.Sprintf("the column %q looks like %s, which campaigns would then lack; correct its name, or delete it", name, s.column)}
			}
		}
	}
	return nil
}
