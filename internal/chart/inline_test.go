package chart

import (
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTimelineMarksStandAtTheirValues(t *testing.T) {
	const text = `"><script>x</script>`
	figure, err := Timeline{Title: text, Unit: "%", Periods: []Period{{text, text, 2, 1, 4}, {"b", "", 4, 3, 5}, {"c", "", math.NaN(), 0, 0}, {"d", "", 1, 0, 2}}}.HTML()
	if err != nil || strings.Contains(string(figure), "<script") || strings.Contains(string(figure), "style") {
		t.Fatal(err, figure)
	}
	// The axis runs from 0 to 5 over 200 pixels, and each period is 250 units wide.
	for _, want := range []string{`M125 120L125 120L375 40M875 160L875 160`, `M125 40L375 0L375 80L125 160ZM812.5 120L937.5 120L937.5 200L812.5 200Z`, `cx="37.5%" cy="40"`, `>5%<`} {
		if !strings.Contains(string(figure), want) {
			t.Errorf("the figure lacks %s: %s", want, figure)
		}
	}
}

func TestWhiskersShareAScale(t *testing.T) {
	figures, err := Whiskers([]Interval{{"", 5, 0, 10}, {"", 2, 1, 500}, {"", math.NaN(), 0, 0}})
	if err != nil || !strings.Contains(string(figures[0]), `cx="50%"`) || !strings.Contains(string(figures[1]), `x1="12.4%" x2="97%"`) || figures[2] != "" {
		t.Error(err, figures)
	}
}

func TestAnyTimelineHasFiniteCoordinates(t *testing.T) {
	numbers := rapid.OneOf(rapid.Float64Range(-1e12, 1e12), rapid.SampledFrom([]float64{0, math.NaN(), math.Inf(1)}))
	rapid.Check(t, func(t *rapid.T) {
		f := Timeline{Columns: rapid.Bool().Draw(t, "columns")}
		for _, v := range rapid.SliceOfN(rapid.SliceOfN(numbers, 3, 3), 0, 8).Draw(t, "periods") {
			f.Periods = append(f.Periods, Period{Value: v[0], Low: v[1], High: v[2]})
		}
		if figure, err := f.HTML(); err != nil || strings.Contains(string(figure), "NaN") || strings.Contains(string(figure), "Inf") {
			t.Fatal(err, figure)
		}
	})
}
