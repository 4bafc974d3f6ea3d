package main

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func took(cpu time.Duration) outcome { return outcome{cost: cost{cpu, cpu / 2, 30e6}} }

func TestAPartialRunReplacesOnlyItsCells(t *testing.T) {
	first, second := timed("first", "9 rows", nil).beside(floor("cat", nil)), timed("second", "", nil).beside(rival("it", nil)).atUsualSize()
	all := []section{{"All", []*benchmark{first, second}}}
	whole := []result{
		{first, small, took(1234 * time.Microsecond), nil},
		{first, usual, took(time.Second), []outcome{took(250 * time.Millisecond)}},
		{first, large, took(12 * time.Second), nil},
		{second, usual, took(40 * time.Microsecond), []outcome{took(100 * time.Microsecond)}},
	}
	table := merge("Seeds: 1.\n| `gone` | | | | | | | |\n", all, whole, 7)
	table = merge(table, all, []result{{first, large, outcome{err: errors.New("no")}, nil}}, 8)
	want := "\nSeeds: 7, 8.\n\n### All\n\n" + header +
		"| `first` | 9 rows | 1.2 ms, 620 µs, 30 MB | 1 s, 0.5 s, 30 MB | failed | floor: cat | 0.25 s, 0.12 s, 30 MB | 0.25 |\n" +
		"| `second` |  |  | 40 µs, 20 µs, 30 MB |  | it | 100 µs, 50 µs, 30 MB | 2.5 |\n\n"
	if table != want {
		t.Errorf("got\n%s\nwant\n%s", table, want)
	}
	if table = merge(table, all, []result{{first, usual, took(time.Second), nil}}, 9); strings.Contains(table, "0.25") {
		t.Errorf("a ratio outlived the run that it came from:\n%s", table)
	}
}
