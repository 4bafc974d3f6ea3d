package console

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/campaignfile"
)

// A form holds what was typed, and what is wrong with it.
type form struct {
	url.Values
	Errors map[string]string // by field; "" is the form as a whole
}

// newForm keeps only text that both databases can store, with the line ends that were typed.
func newForm(values url.Values) *form {
	f := &form{Values: url.Values{}, Errors: map[string]string{}}
	for name, all := range values {
		for _, value := range all {
			f.Add(name, typed.Replace(strings.ToValidUTF8(value, "\uFFFD")))
		}
	}
	return f
}

var typed = strings.NewReplacer("\r\n", "\n", "\x00", "")

func (f *form) text(name string) string { return strings.TrimSpace(f.Get(name)) }

func (f *form) checked(name string) bool { return f.Get(name) != "" }

// ticked returns what a checkbox sends.
func ticked(on bool) []string {
	if on {
		return []string{"yes"}
	}
	return nil
}

var notInID = regexp.MustCompile(`[^\pL\pN_.]+`)

// idFrom makes an id of a name. It is empty if the name has no letter or digit.
func idFrom(name string) string {
	return strings.Trim(fmt.Sprintf("%.56s", notInID.ReplaceAllString(strings.ToLower(name), "-")), "-_.")
}

// entries returns a list that is typed with an entry on each line, or with commas.
func (f *form) entries(name string) []string { return campaignfile.SplitList(f.Get(name)) }

// number returns nil for a field that is empty or has failed.
func (f *form) number(name string) *float64 {
	if f.text(name) == "" {
		return nil
	}
	value, err := strconv.ParseFloat(f.text(name), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		f.fail(name, "enter a number, such as 2.5")
		return nil
	}
	return &value
}

// whole is number for whole numbers.
func (f *form) whole(name string) *int64 {
	if f.text(name) == "" {
		return nil
	}
	value, err := strconv.ParseInt(f.text(name), 10, 64)
	if err != nil {
		f.fail(name, "enter a whole number, in digits alone")
		return nil
	}
	return &value
}

// only returns those of the named fields that are filled in.
func (f *form) only(names ...string) url.Values {
	values := url.Values{}
	for _, name := range names {
		if value := f.text(name); value != "" {
			values.Set(name, value)
		}
	}
	return values
}

// choice returns the option that a field names, or the first if it is empty.
func (f *form) choice(name string, among []option) option {
	for _, o := range among {
		if o.Value == f.text(name) {
			return o
		}
	}
	if f.text(name) != "" {
		f.fail(name, "choose one from the list")
	}
	return among[0]
}

// fail notes a field's first fault.
func (f *form) fail(name, message string) {
	f.Errors[name] = cmp.Or(f.Errors[name], sentence(message))
}

// refuse notes an error that the user can put right as a field's fault, and returns any other.
func (f *form) refuse(name string, err error) error {
	if code := ad.CodeOf(err); err == nil || code == ad.Internal {
		return err
	}
	f.fail(name, err.Error())
	return nil
}

func (f *form) failed() bool { return len(f.Errors) > 0 }

// A field is one control with its label, hint and error.
type field struct {
	Name, ID, Label, Type, Value, Error string
	Options                             []option
	Chosen                              []string
	Attr                                map[string]any
}

type option struct{ Value, Label string }

// Has reports whether an option is chosen.
func (f field) Has(value string) bool { return slices.Contains(f.Chosen, value) }

func (f *form) field(name, label string, pairs []any) (field, error) {
	d := field{Name: name, Label: label, Value: f.Get(name), Chosen: f.Values[name], Error: f.Errors[name], Attr: map[string]any{"type": "text", "id": name}}
	if len(pairs)%2 != 0 {
		return d, fmt.Errorf("the field %s has an attribute without a value", name)
	}
	for pair := range slices.Chunk(pairs, 2) {
		d.Attr[fmt.Sprint(pair[0])] = pair[1]
	}
	d.ID, d.Type = "field-"+fmt.Sprint(d.Attr["id"]), fmt.Sprint(d.Attr["type"])
	d.Options, _ = d.Attr["options"].([]option)
	if d.Type == "password" {
		d.Value = ""
	}
	return d, nil
}

// options pairs values with labels.
func options(pairs ...string) (list []option) {
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, option{pair[0], pair[len(pair)-1]})
	}
	return list
}
