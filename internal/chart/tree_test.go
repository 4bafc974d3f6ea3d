package chart

import (
	"math"
	"strings"
	"testing"
)

func TestTreeDrawsBranchesAndKeepsTextAsText(t *testing.T) {
	const text = "<script>"
	page := render(t, Tree{[3]string{text}, Node{Label: "all", Share: 0.1, Children: []Node{
		{Label: "a", Share: 0.2, Children: []Node{{text, text, math.NaN(), text, nil}}}, {Label: "b"},
	}}})
	for _, want := range []string{"├─ </span>a", "│  └─ </span>&lt;script&gt;", ">└─ </span>b", `width="58"`, `width="116"`} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %s", want)
		}
	}
	if strings.Contains(page, text) || strings.Count(page, "<rect") != 2 {
		t.Errorf("got %s", page)
	}
}
