package chart

import (
	"encoding/xml"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func render(t rapid.TB, figures ...Figure) string {
	t.Helper()
	var page Page
	for _, figure := range figures {
		page.Sections = append(page.Sections, Section{Figure: figure})
	}
	var out strings.Builder
	if err := page.Write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTextStaysText(t *testing.T) {
	const text = `"><script>x</script>&`
	var out strings.Builder
	err := Page{text, text, []Section{
		{text, text, nil},
		{Figure: Table{[]string{text}, [][]string{{text}}}},
		{Figure: Intervals{text, []Interval{{text, 1, 0, 2}}}},
		{Figure: Lines{text, text, []Series{{text, []float64{1}, []float64{1}, nil}}}},
	}}.Write(&out)
	if err != nil {
		t.Fatal(err)
	}
	shown := 0
	for tokens := xml.NewDecoder(strings.NewReader(out.String())); ; {
		token, err := tokens.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if element, ok := token.(xml.StartElement); ok && element.Name.Local == "script" {
			t.Error("the page has a script")
		} else if data, ok := token.(xml.CharData); ok {
			shown += strings.Count(string(data), text)
		}
	}
	if shown != 14 {
		t.Errorf("the text is shown whole in %d places, want 14", shown)
	}
}

func TestTicksAreRound(t *testing.T) {
	for want, e := range map[string]extent{
		"0 0.05 0.1 0.15 0.2 0.25 0.3":            {0, 0.3, true},
		"-5 0 5 10 15 20 25":                      {-3, 21, true},
		"0 500000 1000000 1500000 2000000":        {1, 2e6, true},
		"0 0.2 0.4 0.6 0.8 1":                     {},
		"4.4 4.6 4.8 5 5.2 5.4 5.6":               {5, 5, true},
		"0.003 0.0032 0.0034 0.0036 0.0038 0.004": {0.0031, 0.0039, true},
	} {
		var labels []string
		for _, tick := range newAxis("", e, 0, 100).Ticks {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("ticks for %v are %s, want %s", e, got, want)
		}
	}
}

func TestMarksStandAtTheirValues(t *testing.T) {
	page := render(t,
		Intervals{Rows: []Interval{{"a", 0.5, 0.25, 1}, {"unbounded", 0.5, math.Inf(-1), math.Inf(1)}}},
		Lines{Series: []Series{{"", []float64{0, 5, 6, 10}, []float64{0, 10, math.NaN(), 5}, nil}}})
	for _, want := range []string{`cx="380"`, `M290 -5v10m0 -5H560`, `0.5 (0.25 to 1)`, `M200 -5v10m0 -5H560`, `M90 320L90 320L425 10M760 165L760 165`} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %s", want)
		}
	}
}

func TestBandSpansItsMargins(t *testing.T) {
	page := render(t, Lines{Series: []Series{{X: []float64{0, 10}, Y: []float64{1, 5}, Margin: []float64{1, 5}}}})
	if want := `style="fill: var(--c0)" d="M90 258L760 10L760 320L90 320Z"`; !strings.Contains(page, want) {
		t.Errorf("the page lacks %s", want)
	}
}

func TestLongLabelKeepsItsEnd(t *testing.T) {
	if page := render(t, Intervals{Rows: []Interval{{Label: "annealed-epsilon-greedy:0.25"}}}); !strings.Contains(page, ">annealed-epsilon-g…dy:0.25<") {
		t.Error(page)
	}
}

func TestLongCurveIsSmallAndKeepsItsSpike(t *testing.T) {
	s := Series{X: make([]float64, 200_001), Y: make([]float64, 200_001)}
	for i := range s.X {
		s.X[i], s.Y[i] = float64(i), float64(i%2)
	}
	s.Y[100_003] = 10
	if page := render(t, Lines{Series: []Series{s}}); len(page) > 50_000 || !strings.Contains(page, "L425 10L") {
		t.Errorf("the page has %d bytes; spike drawn: %v", len(page), strings.Contains(page, "L425 10L"))
	}
}

func TestAnyNumbersGiveFiniteCoordinates(t *testing.T) {
	numbers := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.MaxFloat64, -math.MaxFloat64, 5e-324, 1e-300, 2e-300}))
	rapid.Check(t, func(t *rapid.T) {
		v := rapid.SliceOfN(numbers, 3, 3).Draw(t, "values")
		page := render(t, Intervals{Rows: []Interval{{"", v[0], v[1], v[2]}}}, Lines{Series: []Series{{"", v, slices.Clone(v), v}}}, Lines{}, Intervals{})
		if strings.Contains(page, "NaN") || len(page) > 20_000 {
			t.Fatal(page)
		}
	})
}

func TestUnevenSeriesWritesNothing(t *testing.T) {
	var out strings.Builder
	err := Page{Sections: []Section{{Figure: Lines{Series: []Series{{X: []float64{1}}}}}}}.Write(&out)
	if err == nil || out.Len() > 0 {
		t.Errorf("got %v and %d bytes", err, out.Len())
	}
}
