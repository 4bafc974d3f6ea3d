package table

import (
	"slices"
	"strings"
)

// Unread returns the file's columns that are none of these. One may be misspelt.
func (r *Reader) Unread(columns []Column) []string {
	return slices.DeleteFunc(slices.Clone(r.Names()), func(name string) bool {
		same := func(ours string) bool { return strings.ReplaceAll(ours, "_", "") == strings.ReplaceAll(name, "_", "") }
		return slices.ContainsFunc(columns, func(c Column) bool { return same(c.Name) || slices.ContainsFunc(c.Aliases, same) })
	})
}
