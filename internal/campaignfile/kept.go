package campaignfile

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/table"
)

// keptBy returns a function that gives the part of a stored campaign for which a sheet has no column, such as a pause
// or a cap that was set since. A file of campaigns as the API takes them keeps nothing.
func keptBy(r *table.Reader, stored []*ad.Campaign) func(*draft) (*ad.Campaign, error) {
	byID, replaced := map[string]*ad.Campaign{}, []string{"anchors"}
	for i := 0; i < len(stored) && !r.Has("anchors"); i++ {
		byID[stored[i].ID] = stored[i]
	}
	for _, s := range settings {
		if r.Has(s.column) {
			replaced = append(replaced, cmp.Or(s.path, s.column))
		}
	}
	return func(d *draft) (*ad.Campaign, error) {
		kept := &ad.Campaign{ID: d.id}
		if byID[d.id] == nil {
			return kept, nil
		}
		var fields map[string]any
		if err := recode(byID[d.id], &fields); err != nil {
			return nil, err
		}
		for _, path := range replaced {
			if path == "frequency_cap" && d.cells[path] != nil {
				path += ".impressions" // its hours have a column of their own
			}
			if name, part, isPart := strings.Cut(path, "."); !isPart {
				delete(fields, name)
			} else if group, ok := fields[name].(map[string]any); ok {
				delete(group, part)
			}
		}
		return kept, recode(fields, kept)
	}
}

func recode(from, to any) error {
	data, err := json.Marshal(from)
	return cmp.Or(err, json.Unmarshal(data, to))
}
