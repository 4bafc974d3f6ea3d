package ad

import "strings"

// A History is what ads did in each segment before adloop served them.
type History struct {
	Ads    []string // as the user's file names them
	Counts []HistoryCount
}

// A HistoryCount is the past of one ad in one segment, or among the users of none.
type HistoryCount struct {
	Ad                  int // its index in Ads
	Segment             string
	Impressions, Clicks int64
}

// MatchAnchor returns the index of the anchor that a name stands for: the one with that id, or else with that very text.
func (c *Campaign) MatchAnchor(name string) (match int, err error) {
	var all, same []string
	for i, anchor := range c.Anchors {
		if anchor.ID == name {
			return i, nil
		} else if all = append(all, anchor.ID); anchor.Text == name {
			match, same = i, append(same, anchor.ID)
		}
	}
	if len(same) == 0 {
		err = Errorf(Invalid, "ad %.80q is neither the id nor the text of an anchor of campaign %q, whose anchors are %s; add it to the campaign, or remove its rows",
			name, c.ID, strings.Join(all, ", "))
	} else if len(same) > 1 {
		err = Errorf(Invalid, "ad %.80q is the text of several anchors of campaign %q (%s); name it by its id", name, c.ID, strings.Join(same, ", "))
	}
	return match, err
}
