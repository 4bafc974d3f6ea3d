package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A check tells whether a run did its job, so that a failure cannot look fast.
type check func(*trial, outcome) error

// figure returns a number in the JSON that a run printed, by a path such as "runs.0.version". The path ""
// is the whole. A list or a text gives its length, and true gives 1.
func (o outcome) figure(path string) (float64, error) {
	var at any
	if err := json.Unmarshal(o.printed, &at); err != nil {
		return 0, fmt.Errorf("it printed %.200q: %w", o.printed, err)
	}
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		object, _ := at.(map[string]any)
		items, _ := at.([]any)
		if i, err := strconv.Atoi(step); err == nil && i < len(items) {
			at = items[i]
		} else {
			at = object[step]
		}
	}
	switch value := at.(type) {
	case float64:
		return value, nil
	case []any:
		return float64(len(value)), nil
	case string:
		return float64(len(value)), nil
	case bool:
		return map[bool]float64{true: 1}[value], nil
	}
	return 0, fmt.Errorf("there is no %s in %.400s", path, o.printed)
}

func within(what string, got, low, high float64) error {
	if got >= low && got <= high {
		return nil
	}
	return fmt.Errorf("%s is %g, and not from %g to %g", what, got, low, high)
}

func between(path string, low, high float64) check {
	return func(_ *trial, o outcome) error {
		got, err := o.figure(path)
		if err != nil {
			return err
		}
		return within(path, got, low, high)
	}
}

func atLeast(path string, low float64) check { return between(path, low, math.Inf(1)) }

// about allows for the few decisions that a made-up site logs beyond those asked for.
func (t *trial) about(count int) (low, high float64) {
	n := float64(t.size.of(count))
	return n, n * 1.02
}

// counts wants a figure that grows with the size, and is count at the usual one.
func counts(path string, count int) check {
	return func(t *trial, o outcome) error {
		low, high := t.about(count)
		return between(path, low, high)(t, o)
	}
}

// exceeds is like counts, for a figure of which only the least is known.
func exceeds(path string, count int) check {
	return func(t *trial, o outcome) error { return atLeast(path, float64(t.size.of(count)))(t, o) }
}

// agrees wants a peer's figure to be within a share of ours.
func agrees(path, ourPath string, share float64) check {
	return func(t *trial, o outcome) error {
		ours, err := t.ours.figure(ourPath)
		if err != nil {
			return err
		}
		return between(path, ours*(1-share), ours*(1+share))(t, o)
	}
}

func prints(text string) check {
	return func(_ *trial, o outcome) error {
		if !bytes.Contains(o.printed, []byte(text)) {
			return fmt.Errorf("%q is not in %.400q", text, o.printed)
		}
		return nil
	}
}

// writesLines wants a file with a line for each of count rows, at the usual size, and perhaps a header.
func writesLines(name string, count int) check {
	return func(t *trial, _ outcome) error {
		content, err := os.ReadFile(filepath.Join(t.dir, name))
		if err != nil {
			return err
		}
		low, high := t.about(count)
		return within("the number of lines in "+name, float64(bytes.Count(content, []byte("\n"))), low, high+1)
	}
}

// writesBytes wants a file of at least count bytes at the usual size.
func writesBytes(name string, count int) check {
	return func(t *trial, _ outcome) error {
		info, err := os.Stat(filepath.Join(t.dir, name))
		if err != nil {
			return err
		}
		return within("the size of "+name, float64(info.Size()), float64(t.size.of(count)), math.Inf(1))
	}
}
