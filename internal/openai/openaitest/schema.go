package openaitest

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// OpenAI's ceilings on a strict schema.
const maxProperties, maxLevels = 5000, 10

var schemaName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

type namedSchema struct {
	Name   string
	Strict bool
	Schema *schema
}

type schema struct {
	Type                 any    // a name or a list of them
	Ref                  string `json:"$ref"`
	Properties           map[string]*schema
	Required             []string
	AdditionalProperties any
	Items                *schema
	AnyOf                []*schema
	Defs                 map[string]*schema `json:"$defs"`
}

// check returns why OpenAI would refuse the schema.
func (n namedSchema) check() error {
	switch {
	case !schemaName.MatchString(n.Name):
		return errors.New("invalid schema name: use up to 64 letters, digits, _ or -")
	case !n.Strict:
		return nil
	case n.Schema == nil || n.Schema.Type != "object":
		return errors.New("invalid schema: the root must be an object")
	}
	return n.Schema.check("schema", 0, new(int))
}

// check takes the number of objects around s, and adds to the count of properties.
func (s *schema) check(path string, level int, properties *int) error {
	if s == nil || s.Type == nil && s.Ref == "" && s.AnyOf == nil {
		return fmt.Errorf("invalid %s: it has no type", path)
	}
	parts := map[string]*schema{}
	if s.is("object") {
		level++
		*properties += len(s.Properties)
		switch {
		case level > maxLevels || *properties > maxProperties:
			return fmt.Errorf("invalid %s: over %d levels or %d properties", path, maxLevels, maxProperties)
		case s.AdditionalProperties != false:
			return fmt.Errorf("invalid %s: additionalProperties must be false", path)
		case !slices.Equal(slices.Sorted(maps.Keys(s.Properties)), slices.Sorted(slices.Values(s.Required))):
			return fmt.Errorf("invalid %s: required must list every property and no other", path)
		}
		maps.Copy(parts, s.Properties)
	}
	if s.is("array") {
		parts["items"] = s.Items
	}
	for i, option := range s.AnyOf {
		parts[fmt.Sprint("anyOf.", i)] = option
	}
	for name, definition := range s.Defs {
		parts["$defs."+name] = definition
	}
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		if err := parts[name].check(path+"."+name, level, properties); err != nil {
			return err
		}
	}
	return nil
}

func (s *schema) is(kind string) bool {
	kinds, _ := s.Type.([]any)
	return s.Type == kind || slices.Contains(kinds, any(kind))
}
