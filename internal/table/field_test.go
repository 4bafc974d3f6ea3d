package table

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// A spelling is a file with a column v, and what that gives: its values, or a part of the error.
type spelling struct{ file, want string }

func checkSpellings[T any](t *testing.T, o Options, get func(Field) T, read, refused []spelling) {
	t.Helper()
	values := func(file string) (string, error) {
		r := mustOpen(t, file, o)
		var got []string
		for v := r.Field("v"); r.Next(); {
			got = append(got, fmt.Sprint(get(v)))
		}
		return strings.Join(got, " "), r.Err()
	}
	for _, c := range read {
		if got, err := values(c.file); err != nil || got != c.want {
			t.Errorf("%q: got %s, %v; want %s", c.file, got, err, c.want)
		}
	}
	for _, c := range refused {
		if got, err := values(c.file); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %s, %v; want an error with %q", c.file, got, err, c.want)
		}
	}
}

func TestFloat(t *testing.T) {
	checkSpellings(t, required("v"), Field.Float, []spelling{
		{"v\n0.5\n-3\n+2\n.5\n1e-3\n1.234\nTRUE", "0.5 -3 2 0.5 0.001 1.234 1"},
		{"v\n$1,234.50\n12.5%\n−2\n1'000\n1 234,5 €\n1,23,456.5", "1234.5 0.125 -2 1000 1234.5 123456.5"},
		{"k;v\na;0,5\nb;1.234\nc;1,234\nd;1.234,5\ne;1,5E-3", "0.5 1234 1.234 1234.5 0.0015"},
		{"k;v\na;1,234", "1.234"},
		{"k;v\na;1.234\nb;0.5", "1.234 0.5"},
		{"k\tv\n0,5\t1.234", "1234"},
		{"k,v\na,\"1,234\"\nb,2.5", "1234 2.5"},
		{"k,v\n\"1,2\",1.234", "1.234"},
		{`{"v":1.234}{"v":"2.5"}`, "1.234 2.5"},
	}, []spelling{
		{"k;v\na;1.234", `f:2: v "1.234" could be 1.234 or 1234`},
		{"k,v\na,\"1,234\"", "could be 1.234 or 1234"},
		{"k,v\na,1\nb,", "f:3: v is empty"},
		{`{"v":NaN}`, "v is empty"},
		{"v\nNaN", "not a finite number"},
		{"v\n1e999", "not a finite number"},
		{"v\n0x1p3", "not a finite number"},
		{"v\n1,2,3", "not a finite number"},
		{"v\n12 34", "not a finite number"},
	})
}

func TestInt(t *testing.T) {
	checkSpellings(t, required("v"), Field.Int, []spelling{
		{"v\n007\n-4\n12.0\n1e3\n12,195\n9223372036854775807", "7 -4 12 1000 12195 9223372036854775807"},
		{"k;v\na;1.200\nb;12,0", "1200 12"},
	}, []spelling{
		{"v\n1.5", "not a whole number"},
		{"v\n9223372036854775808", "too large"},
	})
}

func TestBool(t *testing.T) {
	checkSpellings(t, required("v"), Field.Bool, []spelling{
		{"v\nTRUE\nyes\nY\n1\n1.0\nWAHR", "true true true true true true"},
		{"v\nFalse\nNO\nf\n0\n0,0", "false false false false false"},
	}, []spelling{{"v\n2", "not true or false"}, {"v\nmaybe", "not true or false"}})
}

func TestID(t *testing.T) {
	checkSpellings(t, required("v"), Field.ID, []spelling{{"v\n12.0\n007\nv1.0\n1.10", "12 007 v1.0 1.10"}}, nil)
}

func TestFloats(t *testing.T) {
	checkSpellings(t, required("v"), Field.Floats, []spelling{
		{"v\n[0.1, -2e-3]\n[ 1.  2.5]\n[]", "[0.1 -0.002] [1 2.5] []"},
		{`{"v":[1,2]}{"v":"[3]"}`, "[1 2] [3]"},
	}, []spelling{{"v\n[1,2", "not a list"}, {"v\n[1 ... 2]", `holds "..."`}, {"v\n[1,nan]", "not a finite number"}})
}

func timeText(f Field) string { return f.Time().Format(time.RFC3339Nano) }

func TestTime(t *testing.T) {
	var read []spelling
	for want, texts := range map[string][]string{
		"2026-03-14T15:30:00Z": {
			"2026-03-14T15:30:00Z", "2026-03-14 15:30:00", "2026-03-14t15:30z", "2026-03-14 16:30:00+01:00",
			"2026-03-14 10:30:00 -0500", "2026-03-14 16:30:00+01", "2026-03-14 15:30:00 UTC", "2026-03-14 16:30:00 +0100 CET",
			"2026/3/14 15:30", "14.03.2026 15:30", "14. 3. 2026, 15:30", "3/14/26 3:30 PM", "3/14/2026, 3:30:00\u202fpm",
			"Sat, 14 Mar 2026 15:30:00 GMT", "Saturday, March 14th, 2026 at 3:30 PM", "14-MAR-26 21:00 GMT+05:30",
			"1773502200", "1773502200.0", "1773502200000", "1773502200000000", "1773502200000000000", "1.7735022e+09", "20260314153000",
		},
		"2026-03-14T15:30:00.25Z": {"2026-03-14 15:30:00.250", "2026-03-14T15:30:00,25Z", "1773502200.25", "1773502200250"},
		"2026-03-14T00:00:00Z":    {"2026-03-14", "20260314", "Mar 14, 2026", "14 March 2026", "2026-03-14 12:00 AM"},
		"1970-01-01T00:00:07Z":    {"7"},
	} {
		for _, text := range texts {
			read = append(read, spelling{"v\n" + text, want})
		}
	}
	checkSpellings(t, required("v"), timeText, read, []spelling{
		{"k,v\na,", "v is empty"},
		{"v\nsoon", "not a date"},
		{"v\n2026-02-30", "not a date"},
		{"v\n1.77E+12", "not a date"},
		{"v\n2026-03-14 25:00:00", "time of day"},
		{"v\n2026-03-14 15:30:00 CST", "offset"},
		{"v\n46085", "spreadsheet's day number"},
	})
}

func TestDateOrder(t *testing.T) {
	o := required("v")
	checkSpellings(t, o, Field.Date, []spelling{
		{"v\n03/04/2026\n25/04/2026", "2026-04-03 2026-04-25"},
		{"v\n03/04/2026\n04/25/2026", "2026-03-04 2026-04-25"},
		{`{"v":"03/04/2026"}{"v":"04/25/2026"}`, "2026-03-04 2026-04-25"},
		{"v\n03.04.2026", "2026-04-03"},
		{"v\n04/04/2026\n2026-03-04T23:30:00-05:00", "2026-04-04 2026-03-04"},
	}, []spelling{
		{"v\n03/04/2026", `f:2: v "03/04/2026" could be 3 April or March 4; pass --date-order dmy or mdy`},
		{"v\n25/04/2026\n04/25/2026", "f:3: v \"04/25/2026\" has its day and month in the other order"},
	})
	o.DateOrder = "mdy"
	checkSpellings(t, o, Field.Date, []spelling{{"v\n03/04/2026", "2026-03-04"}}, []spelling{{"v\n25/04/2026", "other order"}})
	o.DateOrder = "ymd"
	_, err := openText("v\n1", o)
	wantFault(t, err, 0, "dmy or mdy")
}
