package console

import (
	"math"
	"testing"
)

func TestFigures(t *testing.T) {
	for _, test := range [][2]string{
		{count(1234567), "1,234,567"}, {count(new(int64(5))), "5"}, {count((*float64)(nil)), "–"},
		{compact(9999), "9,999"}, {compact(12345), "12.3k"}, {compact(999_499), "999k"}, {compact(999_500), "1M"},
		{percent(0.01234), "1.23%"}, {percent(0.09996), "10.0%"}, {percent(1), "100%"}, {percent(0), "0%"}, {percent(math.NaN()), "–"},
		{signed(0.041), "+4.1%"}, {signed(-0.5), "−50.0%"}, {signed(math.Inf(1)), "–"}, {money(1234.5), "1,234.50"},
		{plural(1, "ad"), "1 ad"}, {plural(1000, "ad"), "1,000 ads"},
		{sentence("it is gone"), "It is gone."}, {sentence("example.com is gone"), "example.com is gone."},
		{idFrom(" Café & Co. "), "café-co"}, {idFrom("!?"), ""},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, want %q", test[0], test[1])
		}
	}
}
