package table

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"
)

const absent = -1

// words splits a column's name at spaces, underscores and hyphens, and lowers its case.
func words(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(c rune) bool {
		return c == '_' || c == '-' || unicode.IsSpace(c) || unicode.Is(unicode.Cf, c)
	})
}

// matchKey is the same for all spellings of a name: "Test ID", "test_id" and "testId".
func matchKey(name string) string { return strings.Join(words(name), "") }

// NameKey is equal for two names just when a Reader takes them for the same column.
func NameKey(name string) string { return matchKey(name) }

// A header lists a file's columns as the file spells them.
type header struct {
	line   int
	titles []string
	byKey  map[string][]int
	// byBareKey serves where no column has the very name.
	byBareKey map[string][]int
}

func newHeader(line int, titles []string) *header {
	h := &header{line: line, titles: titles, byKey: make(map[string][]int, len(titles)), byBareKey: map[string][]int{}}
	for i, title := range titles {
		if key := matchKey(title); key != "" {
			h.byKey[key] = append(h.byKey[key], i)
		}
		if key := matchKey(bareTitle(title)); strings.ContainsAny(title, ".([") && key != "" {
			h.byBareKey[key] = append(h.byBareKey[key], i)
		}
	}
	return h
}

// find returns the columns that match the first of names to match any.
func (h *header) find(names []string) []int {
	for _, name := range names {
		if found := h.byKey[matchKey(name)]; found != nil {
			return found
		}
	}
	for _, name := range names {
		if found := h.byBareKey[matchKey(name)]; found != nil {
			return found
		} else if found = h.byKey[matchKey(strings.ReplaceAll(name, ".", " "))]; found != nil {
			return found
		}
	}
	return nil
}

// bareTitle drops the full stops of R's user.id, and a unit that changes nothing, as in "Spend (USD)" and "Time (UTC)".
func bareTitle(title string) string {
	if at := strings.LastIndexAny(title, "(["); at > 0 {
		if unit := strings.ToUpper(strings.Trim(title[at:], "()[] ")); unit == "UTC" || isCurrencyCode(unit) || strings.Trim(unit, currencySigns) == "" {
			title = title[:at]
		}
	}
	return strings.ReplaceAll(title, ".", " ")
}

func (h *header) named() []string {
	return slices.DeleteFunc(slices.Clone(h.titles), func(title string) bool { return matchKey(title) == "" })
}

func (h *header) String() string {
	const most = 30
	titles := h.named()
	var shown []string
	for _, title := range titles[:min(len(titles), most)] {
		shown = append(shown, quote(title))
	}
	if len(titles) > most {
		shown = append(shown, "…")
	}
	return strings.Join(shown, ", ")
}

// A wish is a declared column with the names that it may have in the file.
type wish struct {
	name              string
	spellings         []string
	required, renamed bool
}

type wishlist struct {
	wishes     []wish
	headerless []string
	recognise  func(separator byte, cells []string) []string
}

func newWishlist(o Options) (wishlist, error) {
	var ours []string
	list := wishlist{headerless: o.Headerless, recognise: o.Recognise}
	for _, c := range o.Columns {
		ours = append(ours, c.Name)
		list.wishes = append(list.wishes, wish{name: c.Name, spellings: append([]string{c.Name}, c.Aliases...), required: c.Required})
	}
	taken := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(o.Rename)) {
		theirs := o.Rename[name]
		i := slices.IndexFunc(ours, func(our string) bool { return matchKey(our) == matchKey(name) })
		if i < 0 {
			return list, faultf(0, "--column %s=%s: %s is not one of the columns to read (%s)", name, theirs, quote(name), strings.Join(ours, ", "))
		}
		list.wishes[i] = wish{name: ours[i], spellings: []string{theirs}, required: true, renamed: true}
		taken[matchKey(theirs)] = true
		list.headerless = nil
	}
	// A column that the user has given one meaning does not also keep its usual one.
	for i, w := range list.wishes {
		if !w.renamed {
			list.wishes[i].spellings = slices.DeleteFunc(w.spellings, func(name string) bool { return taken[matchKey(name)] })
		}
	}
	return list, nil
}

// match counts the wishes that h meets, and reports whether the required ones are among them.
func (l wishlist) match(h *header) (met int, complete bool) {
	complete = true
	for _, w := range l.wishes {
		if h.find(w.spellings) != nil {
			met++
		} else if w.required {
			complete = false
		}
	}
	return met, complete
}

// bind resolves the declared columns.
func (r *Reader) bind(wanted wishlist) error {
	var missing []string
	for _, w := range wanted.wishes {
		c, err := r.resolve(w.name, w.spellings)
		switch {
		case err != nil:
			return err
		case c.present && w.renamed:
			r.renamed[matchKey(c.title)] = w.name
		case c.present || r.json != nil && r.json.empty:
		case w.renamed:
			return faultf(r.header.line, "--column %s=%s: there is no column %s; found %s", w.name, w.spellings[0], quote(w.spellings[0]), r.header)
		case w.required:
			missing = append(missing, w.name)
		}
	}
	if missing == nil {
		return nil
	}
	return faultf(r.header.line, `no column "%s"; found %s; if it has another name, pass --column %s=NAME`,
		strings.Join(missing, `" or "`), r.header, missing[0])
}

func (r *Reader) resolve(name string, spellings []string) (*column, error) {
	c := &column{reader: r, name: name, title: name, index: absent, order: r.dateOrder}
	r.columns[matchKey(name)] = c
	found := r.header.find(spellings)
	if len(found) > 1 {
		return c, faultf(r.header.line, "columns %d and %d are both called %s; rename or remove one", found[0]+1, found[1]+1, quote(r.header.titles[found[0]]))
	}
	if len(found) == 1 {
		c.index, c.title, c.present = found[0], r.header.titles[found[0]], true
		spellings = []string{c.title}
	}
	if r.json != nil {
		c.index = r.json.watch(spellings)
	}
	return c, nil
}

// Field returns the handle of a declared column, or of any other that Names lists. Resolve it once,
// before the loop over rows. If the file has no such column, its cells are empty.
func (r *Reader) Field(name string) Field {
	c, known := r.columns[matchKey(name)]
	if !known {
		var err error
		if c, err = r.resolve(name, []string{name}); err != nil {
			_ = r.fail(err)
		}
	}
	return Field{c}
}

// Has reports whether the file has the column. For JSON it knows the keys of the first rows only.
func (r *Reader) Has(name string) bool {
	if c, known := r.columns[matchKey(name)]; known {
		return c.present
	}
	return r.header.find([]string{name}) != nil
}

// Names returns the file's columns in order, in lower case and with underscores between words.
// A renamed column has our name. Left out are a column whose name a rename has taken, and those
// with no name, such as the index that pandas writes.
func (r *Reader) Names() []string {
	names := r.Titles()
	for i, title := range names {
		names[i] = cmp.Or(r.renamed[matchKey(title)], strings.Join(words(title), "_"))
	}
	return names
}

// Titles is like Names, but keeps the file's spelling.
func (r *Reader) Titles() []string {
	return slices.DeleteFunc(r.header.named(), func(title string) bool {
		key := matchKey(title)
		c, declared := r.columns[key]
		return declared && r.renamed[key] == "" && r.renamed[matchKey(c.title)] != ""
	})
}

// Unread returns the file's columns that none of the declared ones stands for. One may be misspelt.
func (r *Reader) Unread(declared []Column) (names []string) {
	read := map[string]bool{}
	for _, c := range declared {
		read[r.Field(c.Name).Title()] = true
	}
	all := r.Names()
	for i, title := range r.Titles() {
		if !read[title] {
			names = append(names, all[i])
		}
	}
	return names
}
