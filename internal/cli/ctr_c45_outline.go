package cli

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/adloop/adloop/ctr/c45"
	"github.com/adloop/adloop/internal/chart"
)

// A treeOutline is a node with those of its branches that there is room to show.
type treeOutline struct {
	Condition     string         `json:"condition"`
	Rows          float64        `json:"rows"`
	Counts        []float64      `json:"counts"`
	Probabilities []float64      `json:"probabilities"`
	Likeliest     string         `json:"likeliest"`
	Branches      []*treeOutline `json:"branches,omitempty"`
	MoreBranches  int            `json:"more_branches,omitempty"`
}

// isCutBy reports whether showing top nodes leaves some out. A small tree is always shown whole.
func (t ctrTree) isCutBy(top int) bool {
	const small = 100
	_, nodes := t.Size()
	return top > 0 && nodes-1 > top && nodes > small
}

// outline returns about top of the nodes with the most rows, or all for 0.
func (t ctrTree) outline(top int) *treeOutline {
	least := math.Inf(-1)
	if t.isCutBy(top) {
		rows := branchRows(nil, t.Root())
		slices.Sort(rows)
		least = rows[len(rows)-top]
	}
	var trace func(s c45.Segment) *treeOutline
	ties := top // bounds the nodes of just the least rows
	trace = func(s c45.Segment) *treeOutline {
		o := &treeOutline{s.Condition.String(), s.Rows, s.Counts, s.Probabilities, t.schema.Classes[c45.Likeliest(s.Probabilities)], nil, 0}
		for _, b := range s.Branches() {
			if b.Rows == least {
				ties--
			}
			if b.Rows > least || b.Rows == least && ties >= 0 {
				o.Branches = append(o.Branches, trace(b))
			} else {
				o.MoreBranches++
			}
		}
		return o
	}
	root := trace(t.Root())
	root.Condition = "all rows"
	return root
}

// branchRows appends the rows of every segment below s.
func branchRows(rows []float64, s c45.Segment) []float64 {
	for _, b := range s.Branches() {
		rows = branchRows(append(rows, b.Rows), b)
	}
	return rows
}

// rateName heads a column of the shares of a class.
func (s *ctrSchema) rateName(class int) string {
	if class == s.Positive && s.outcome() == "a click" {
		return "Click rate"
	}
	return s.Label + " is " + s.Classes[class]
}

func weightText(rows float64) string { return c45.FormatNumber(math.Round(100*rows) / 100) }

// rateText keeps three digits of a small rate.
func rateText(rate float64) string {
	switch {
	case math.IsNaN(rate):
		return "n/a"
	case rate > 0 && rate < 0.01:
		return percent(rate, 3)
	case rate > 0 && rate < 0.1:
		return percent(rate, 2)
	}
	return percent(rate, 1)
}

// drawing shows each node's click rate or, for other labels, its likeliest one with that label's share.
func (t ctrTree) drawing(top int) chart.Tree {
	s := t.schema
	var draw func(o *treeOutline) chart.Node
	draw = func(o *treeOutline) chart.Node {
		n := chart.Node{Label: o.Condition, Size: weightText(o.Rows)}
		if s.Clicks {
			n.Share = o.Counts[s.Positive] / o.Rows
			n.Figure = rateText(n.Share)
		} else if n.Share, n.Figure = o.Counts[c45.Likeliest(o.Probabilities)]/o.Rows, o.Likeliest; o.Rows > 0 {
			n.Figure += " (" + rateText(n.Share) + ")"
		}
		hidden := o.Rows
		for _, b := range o.Branches {
			n.Children, hidden = append(n.Children, draw(b)), hidden-b.Rows
		}
		if o.MoreBranches > 0 && len(o.Branches) == 0 {
			n.Label += " …"
		} else if o.MoreBranches > 0 {
			n.Children = append(n.Children, chart.Node{Label: fmt.Sprintf("and %d more", o.MoreBranches), Size: weightText(max(hidden, 0))})
		}
		return n
	}
	header := [3]string{"Segment", "Rows", "Likeliest " + s.Label}
	if s.Clicks {
		header[2] = s.rateName(s.Positive)
	}
	return chart.Tree{Header: header, Root: draw(t.outline(top))}
}

func (t ctrTree) sizeNote(top int) string {
	leaves, nodes := t.Size()
	note := fmt.Sprintf("It has %s, of which %d are leaves.", count(nodes, "node"), leaves)
	if nodes == 1 {
		note = "It is a single leaf: no test was worth its rows."
	} else if t.isCutBy(top) {
		note += " These have the most rows; … marks a segment that divides further."
	}
	return note
}

func (t ctrTree) show(s sheet, top int) {
	drawing := t.drawing(top)
	lines := chart.Table{Header: drawing.Header[:]}
	var list func(n chart.Node, depth int)
	list = func(n chart.Node, depth int) {
		lines.Rows = append(lines.Rows, []string{strings.Repeat("|   ", max(depth-1, 0)) + n.Label, n.Size, n.Figure})
		for _, child := range n.Children {
			list(child, depth+1)
		}
	}
	list(drawing.Root, 0)
	s.tables(append(t.ruleSections(top), chart.Section{Heading: "The tree", Note: t.sizeNote(top), Figure: lines}))
}

func (t ctrTree) explanation(top int) map[string]any {
	rules := []treeRule{}
	for _, list := range t.ruleLists(top) {
		rules = append(rules, list.rules...)
	}
	return map[string]any{"tree": t.outline(top), "rules": rules}
}

func (t ctrTree) sections() []chart.Section {
	const top = 24
	return append([]chart.Section{{Heading: "The top of the tree", Note: t.sizeNote(top), Figure: t.drawing(top)}}, t.ruleSections(top)...)
}
