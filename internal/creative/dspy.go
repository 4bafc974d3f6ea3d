package creative

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/ad"
)

// Limits on a program's file.
const (
	maxProgramSize  = 4 << 20
	MaxInstructions = 20_000
)

// A predictor is a step as DSPy saves it. Its model's settings are never read, since they may hold a key.
type predictor struct {
	Traces []struct{} `json:"traces"`
	Train  []struct{} `json:"train"`
	predictorState
	LM *struct{} `json:"lm"`
}

type predictorState struct {
	Demos     []Demo `json:"demos"`
	Signature struct {
		Instructions string       `json:"instructions"`
		Fields       []savedField `json:"fields"`
	} `json:"signature"`
}

// A savedField has no name: DSPy matches fields by position.
type savedField struct {
	Prefix      string `json:"prefix"`
	Description string `json:"description"`
}

func prefixOf(field string) string { return capitalise(field) + ":" }

func (s signature) save(step Step) predictor {
	p := predictor{Traces: []struct{}{}, Train: []struct{}{}}
	p.Demos, p.Signature.Instructions = append([]Demo{}, step.Demos...), step.Instructions
	for i, name := range s.fields() {
		p.Signature.Fields = append(p.Signature.Fields, savedField{prefixOf(name), step.Descriptions[i]})
	}
	return p
}

// MarshalBinary returns the program as DSPy's Module.save writes it.
func (p *Program) MarshalBinary() ([]byte, error) {
	var file bytes.Buffer
	encoder := json.NewEncoder(&file)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(struct {
		Strategist predictor       `json:"strategist"`
		Rewrite    predictor       `json:"rewrite"`
		Critic     predictor       `json:"critic"`
		Metadata   json.RawMessage `json:"metadata"`
	}{
		strategist.save(p.Strategist), rewrite.save(p.Rewrite), critic.save(p.Critic),
		[]byte(`{"dependency_versions": {"python": "3.12", "dspy": "3.3.1", "cloudpickle": "3.1"}}`), // DSPy will not load a file without
	})
	return file.Bytes(), err
}

// LoadProgram reads a file that MarshalBinary or DSPy wrote. One without a critic gets the built-in one.
func LoadProgram(file []byte) (*Program, error) {
	if len(file) > maxProgramSize {
		return nil, ad.Errorf(ad.Invalid, "the program is larger than the limit of %d MB", maxProgramSize>>20)
	}
	var entries map[string]json.RawMessage
	if err := json.Unmarshal(file, &entries); err != nil {
		return nil, ad.Errorf(ad.Invalid, "this is not a program that DSPy saved as JSON: %v", err)
	}
	delete(entries, "metadata")
	p, found := BuiltinProgram(), map[string]string{}
	steps := map[string]*Step{strategist.name: &p.Strategist, rewrite.name: &p.Rewrite, critic.name: &p.Critic}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		var saved predictorState
		if err := json.Unmarshal(entries[key], &saved); err != nil {
			return nil, ad.Errorf(ad.Invalid, "%.80q is not a predictor as DSPy saves one: %v", key, err)
		}
		if strings.HasSuffix(key, ".predict") { // a ChainOfThought
			saved.Signature.Fields = slices.DeleteFunc(saved.Signature.Fields, func(f savedField) bool { return strings.HasPrefix(f.Prefix, "Reasoning:") })
		}
		s, ok := signatureOf(key, saved.Signature.Fields)
		if !ok {
			return nil, ad.Errorf(ad.Invalid, "the predictor %.80q is none of %s, %s and %s", key, strategist, rewrite, critic)
		} else if found[s.name] != "" {
			return nil, ad.Errorf(ad.Invalid, "the predictors %.80q and %.80q are both %s", found[s.name], key, s)
		} else if err := s.load(saved, steps[s.name]); err != nil {
			return nil, ad.Errorf(ad.Invalid, "the predictor %.80q %v", key, err)
		}
		found[s.name] = key
	}
	for _, s := range []signature{strategist, rewrite} {
		if found[s.name] == "" {
			return nil, ad.Errorf(ad.Invalid, "the program has no predictor %s", s)
		}
	}
	return p, nil
}

func (s signature) String() string {
	return fmt.Sprintf("%s (%s -> %s)", s.name, strings.Join(s.inputs, ", "), strings.Join(s.outputs, ", "))
}

// signatureOf recognises a predictor by the prefixes that DSPy gives fields by default, or else by its name.
func signatureOf(key string, fields []savedField) (signature, bool) {
	all := []signature{strategist, rewrite, critic}
	i := slices.IndexFunc(all, func(s signature) bool {
		_, ok := s.inOrder(fields)
		return ok
	})
	if i < 0 {
		i = slices.IndexFunc(all, func(s signature) bool { return strings.Contains(strings.ToLower(key), s.name) })
	}
	return all[max(i, 0)], i >= 0
}

// inOrder returns the fields in the signature's order, if their prefixes show them to be its own.
func (s signature) inOrder(fields []savedField) (sorted []savedField, ok bool) {
	for _, name := range s.fields() {
		i := slices.IndexFunc(fields, func(f savedField) bool { return strings.EqualFold(f.Prefix, prefixOf(name)) })
		if i < 0 {
			return nil, false
		}
		sorted = append(sorted, fields[i])
	}
	return sorted, len(sorted) == len(fields)
}

func (s signature) load(saved predictorState, step *Step) error {
	names, fields := s.fields(), saved.Signature.Fields
	if len(fields) != len(names) {
		return fmt.Errorf("has %d fields, and %s has %d", len(fields), s, len(names))
	} else if err := ad.CheckText("its text of instructions", strings.TrimSpace(saved.Signature.Instructions), 1, MaxInstructions); err != nil {
		return fmt.Errorf("cannot be used: %w", err)
	}
	if sorted, ok := s.inOrder(fields); ok {
		fields = sorted
	}
	*step = Step{Instructions: saved.Signature.Instructions, Descriptions: slices.Clone(s.descriptions)}
	step.Demos = append(step.Demos, saved.Demos...)
	for i, f := range fields {
		if f.Description != "${"+names[i]+"}" { // DSPy's placeholder
			step.Descriptions[i] = cmp.Or(f.Description, step.Descriptions[i])
		}
	}
	return nil
}
