package chart

import (
	"html/template"
	"math"
	"strings"
)

// A Tree draws a decision tree from left to right, a node to a row, with a bar for each node's share.
type Tree struct {
	// Header names the three columns: of the labels, the sizes and the shares.
	Header [3]string
	Root   Node
}

// A Node is a labelled part of its parent.
type Node struct {
	Label, Size string
	Share       float64 // the length of the bar, on a scale that the largest fills; NaN for none
	Figure      string  // stands beside the bar
	Children    []Node
}

var treeCells = template.Must(template.New("").Parse(`
{{- define "label"}}<span aria-hidden="true" style="white-space: pre; font-family: monospace; color: var(--muted)">{{.Twig}}</span>{{.Label}}{{end}}
{{- define "size"}}{{.Size}}{{end}}
{{- define "share"}}<span style="white-space: nowrap"><svg width="124" height="10" aria-hidden="true">
{{- if .Length}}<rect style="fill: var(--c0)" width="{{.Length}}" height="10"/>{{end}}</svg>{{.Figure}}</span>{{end}}`))

func (f Tree) layOut() (string, any, error) {
	type twig struct {
		Node
		Twig   string
		Length float64
	}
	var twigs []twig
	var shares extent
	var grow func(n Node, own, below string)
	grow = func(n Node, own, below string) {
		twigs = append(twigs, twig{Node: n, Twig: own})
		shares.include(n.Share)
		for i, child := range n.Children {
			if i < len(n.Children)-1 {
				grow(child, below+"├─ ", below+"│  ")
			} else {
				grow(child, below+"└─ ", below+"   ")
			}
		}
	}
	grow(f.Root, "", "")

	rows := make([][]template.HTML, len(twigs))
	for i, t := range twigs {
		if isFinite(t.Share) && t.Share > 0 {
			t.Length = math.Round(1160*t.Share/shares.high) / 10
		}
		for _, name := range []string{"label", "size", "share"} {
			var cell strings.Builder
			if err := treeCells.ExecuteTemplate(&cell, name, t); err != nil {
				return "", nil, err
			}
			rows[i] = append(rows[i], template.HTML(cell.String())) // the template has escaped the user's text
		}
	}
	return "table", map[string]any{"Header": f.Header, "Rows": rows}, nil
}
