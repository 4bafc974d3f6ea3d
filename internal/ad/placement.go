package ad

import (
	"cmp"
	"strings"
)

// A Placement is a place on the site's pages that shows one ad. One that is not registered works too.
type Placement struct {
	ID     string `json:"id,omitempty" doc:"If given, the same as in the path."`
	Name   string `json:"name,omitempty"`
	Layout string `json:"layout,omitempty" doc:"text, card or banner, for the console's snippet. Default: each ad's own."`
	Paused bool   `json:"paused,omitempty"`
}

// ParsePlacementID checks the id of a placement, in which letter case does not count.
func ParsePlacementID(id string) (string, error) {
	id = strings.ToLower(strings.TrimSpace(id))
	return id, CheckID("placement", id)
}

// Complete checks every field.
func (p *Placement) Complete() (err error) {
	p.ID, err = ParsePlacementID(p.ID)
	p.Name, p.Layout = strings.TrimSpace(p.Name), strings.ToLower(p.Layout)
	if _, known := LayoutLimits[p.Layout]; !known && p.Layout != "" {
		err = cmp.Or(err, Errorf(Invalid, "layout: %.80q is not text, card or banner", p.Layout))
	}
	return cmp.Or(err, CheckText("name", p.Name, 0, 200))
}
