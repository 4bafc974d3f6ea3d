package table

import (
	"slices"

	"github.com/agnivade/levenshtein"
)

// refuseLookalikes keeps a column that was meant to be read from being left out for its name.
func (r *Reader) refuseLookalikes(declared []Column) error {
	for _, c := range declared {
		if c.Typos == 0 && len(c.Lookalikes) == 0 || r.Has(c.Name) {
			continue
		}
		for _, name := range r.Unread(declared) {
			if c.resembles(name) {
				return faultf(r.header.line, "the column %s looks like %s, which would then be left out; rename or delete it, or pass --column %[2]s=%[1]s", quote(name), c.Name)
			}
		}
	}
	return nil
}

func (c Column) resembles(name string) bool {
	ours, theirs := matchKey(c.Name), matchKey(bareTitle(name))
	return len(theirs) <= len(ours)+c.Typos && levenshtein.ComputeDistance(ours, theirs) <= c.Typos ||
		slices.ContainsFunc(c.Lookalikes, func(other string) bool { return matchKey(other) == theirs })
}
