package slacktest

import (
	"html"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
)

// ceilings gives the most characters or items in each field, by the type of the object that has it.
var ceilings = map[string]map[string]int{
	"message":          {"blocks": 50, "text": 4000},
	"modal":            {"blocks": 100, "title": 24, "submit": 24, "close": 24, "private_metadata": 3000, "callback_id": 255},
	"header":           {"text": 150},
	"section":          {"text": 3000, "fields": 10},
	"context":          {"elements": 10},
	"actions":          {"elements": 25},
	"input":            {"label": 2000},
	"button":           {"text": 75, "value": 2000, "url": 3000},
	"radio_buttons":    {"options": 10},
	"static_select":    {"options": 100, "placeholder": 150},
	"plain_text_input": {"max_length": 3000, "initial_value": 3000},
	"plain_text":       {"text": 3000},
	"mrkdwn":           {"text": 3000},
	"":                 {"text": 75, "value": 150}, // an option
}

// required gives the fields that an object of each type must have. Only a section's text may be markup.
var required = map[string][]string{
	"modal": {"title", "blocks", "submit"}, "header": {"text"}, "section": {"text"}, "context": {"elements"}, "actions": {"elements"},
	"input": {"label", "element"}, "button": {"text"}, "radio_buttons": {"options"}, "static_select": {"options"},
	"plain_text": {"text"}, "mrkdwn": {"text"}, "": {"text", "value"},
}

var (
	mention = regexp.MustCompile(`^<@[A-Z0-9]+>$`)
	escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
)

// lawful reports whether a message or a dialog is within Block Kit's limits, and has no markup but mentions of one user.
func (s *Slack) lawful(surface object) bool {
	lawful := true
	fail := func(format string, args ...any) {
		s.t.Errorf(format, args...)
		lawful = false
	}
	ids := map[string]bool{}
	walk(surface, func(o object) {
		kind, _ := o["type"].(string)
		if ceilings[kind] == nil {
			fail("the stand-in does not know the type %q", kind)
		}
		for field, ceiling := range ceilings[kind] {
			value, present := o[field]
			if kind == "message" && field == "text" {
				value = html.UnescapeString(textOf(value))
			}
			if n := size(value); present && (n == 0 || n > ceiling) {
				fail("%s.%s has size %d, and must have from 1 to %d", kind, field, n, ceiling)
			}
		}
		for _, field := range required[kind] {
			if inner, _ := o[field].(object); o[field] == nil || inner["type"] == "mrkdwn" && kind != "section" {
				fail("%s.%s is missing, or is not plain text", kind, field)
			}
		}
		options, _ := o["options"].([]any)
		if initial := o["initial_option"]; initial != nil && !slices.ContainsFunc(options, func(option any) bool { return reflect.DeepEqual(option, initial) }) {
			fail("the initial option %v is not exactly one of the options", initial)
		}
		if kind == "mrkdwn" && o["emoji"] != nil || kind == "plain_text" && o["verbatim"] != nil {
			fail("%v has a field of the other type of text", o)
		}
		for _, field := range []string{"block_id", "action_id"} {
			if id, _ := o[field].(string); id != "" {
				if len(id) > 255 || ids[field+id] {
					fail("the %s %q is too long, or used twice", field, id)
				}
				ids[field+id] = true
			}
		}
		if kind == "mrkdwn" && !mention.MatchString(textOf(o)) || o["emoji"] == true {
			fail("Slack would interpret %q", textOf(o))
		}
	})
	return lawful
}

// size measures text in the strictest way: escaped, and in UTF-16.
func size(value any) int {
	switch v := value.(type) {
	case []any:
		return len(v)
	case float64:
		return int(v)
	}
	return len(utf16.Encode([]rune(escaper.Replace(textOf(value)))))
}

// textOf returns a string, or the text of a text object.
func textOf(value any) string {
	if o, ok := value.(object); ok {
		value = o["text"]
	}
	text, _ := value.(string)
	return text
}

// walk visits each object in a JSON value.
func walk(value any, visit func(object)) {
	switch v := value.(type) {
	case object:
		visit(v)
		for _, key := range slices.Sorted(maps.Keys(v)) {
			walk(v[key], visit)
		}
	case []any:
		for _, item := range v {
			walk(item, visit)
		}
	}
}
