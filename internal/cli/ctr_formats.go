package cli

import (
	"slices"
	"strconv"
	"strings"

	"github.com/adloop/adloop/internal/table"
)

// Avazu's columns are all categories, though many hold only digits.
var (
	avazuNamed = strings.Fields("banner_pos site_id site_domain site_category app_id app_domain app_category device_id device_ip device_model device_type device_conn_type")
	avazuCoded = strings.Fields("C1 C14 C15 C16 C17 C18 C19 C20 C21")
)

// Criteo's files have a label, 13 counts and 26 hashes.
var criteoCounts, criteoHashes = numbered("I", 13), numbered("C", 26)

func numbered(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, prefix+strconv.Itoa(i+1))
	}
	return names
}

// criteoColumns names the columns of a file whose first row is one of Criteo's, with or without its label.
func criteoColumns(separator byte, cells []string) []string {
	names := slices.Concat([]string{"click"}, criteoCounts, criteoHashes)
	if separator == '|' || len(cells) != len(names) && len(cells) != len(names)-1 {
		return nil
	}
	hashesAt := len(cells) - len(criteoHashes)
	for i, cell := range cells {
		_, notCount := strconv.ParseFloat(cell, 64)
		_, notHash := strconv.ParseUint(cell, 16, 64)
		if cell != "" && (i < hashesAt && notCount != nil || i >= hashesAt && notHash != nil) {
			return nil
		}
	}
	return names[len(names)-len(cells):]
}

// hasName reports whether a reader would take name for one of names.
func hasName(names []string, name string) bool {
	key := table.NameKey(name)
	return slices.ContainsFunc(names, func(other string) bool { return table.NameKey(other) == key })
}

// knownColumns returns the categories and the counts of a file that is Avazu's or Criteo's, or a part of one.
func knownColumns(r *table.Reader) (categories, counts []string) {
	present := func(names []string) int {
		return len(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !r.Has(name) }))
	}
	switch {
	case present(criteoCounts) == len(criteoCounts) && present(criteoHashes) == len(criteoHashes):
		return criteoHashes, criteoCounts
	case present(avazuNamed) >= 2:
		return slices.Concat(avazuNamed, avazuCoded), nil
	}
	return nil, nil
}

// withRenamed adds to columns those that --column names, since any column may be a feature.
func (t *tableFlags) withRenamed(columns []table.Column) []table.Column {
	for _, pair := range t.columns {
		ours, _, _ := strings.Cut(pair, "=")
		if !slices.ContainsFunc(columns, func(c table.Column) bool { return table.NameKey(c.Name) == table.NameKey(ours) }) {
			columns = append(columns, optional(ours))
		}
	}
	return columns
}
