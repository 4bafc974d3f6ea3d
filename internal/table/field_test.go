package table

import (
	"fmt"
	"os"
	"path/filepath"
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
		{"v\n(1.5)\n2-\n($3)\nUSD 4\n5,5 EUR", "-1.5 -2 -3 4 5.5"},
		{"k,v\na,\"1,234\"\nb,950", "1234 950"},
		{"k,v\na,1.234\nb,950", "1.234 950"},
		{"k,v\n\"0,5\",1.234\n1,950", "1234 950"},
		{"k,v\na,\"$1,234\"", "1234"},
		{`{"v":1.234}{"v":"2.5"}`, "1.234 2.5"},
	}, []spelling{
		{"k;v\na;1.234", `f:2: v "1.234" could be 1.234 or 1234`},
		{"k,v\na,\"1,234\"", "could be 1.234 or 1234"},
		{"k\tv\na\t1.250\nb\t950", "could be 1.25 or 1250"},
		{"k,v\na,1\nb,", "f:3: v is empty"},
		{`{"v":NaN}`, "v is empty"},
		{"v\nNaN", "not a finite number"},
		{"v\n1e999", "not a finite number"},
		{"v\n0x1p3", "not a finite number"},
		{"v\n1,2,3", "not a finite number"},
		{"v\n12 34", "not a finite number"},
	})
}

func TestAmount(t *testing.T) {
	checkSpellings(t, required("v"), Field.Amount, []spelling{
		{"k,v\na,\"9,000\"", "9000"}, {"k;v\na;9.000", "9000"}, {"k,v\na,1.234", "1.234"}, {"k;v\na;1,234", "1.234"},
	}, nil)
}

func TestInt(t *testing.T) {
	checkSpellings(t, required("v"), Field.Int, []spelling{
		{"v\n007\n-4\n12.0\n1e3\n12,195\n9223372036854775807", "7 -4 12 1000 12195 9223372036854775807"},
		{"k;v\na;1.200\nb;12,0", "1200 12"},
		{"k\tv\na\t1.000\nb\t950", "1000 950"},
		{"k;v\na;1,000\nb;950", "1000 950"},
		{"k\tv\n0.500\t1.000\n0.250\t7.000", "1 7"},
		{`{"v":100.000}`, "100"},
	}, []spelling{
		{"k;v\na;100,000", "could be 100 or 100000"},
		{"k,v\na,100.000", "could be 100 or 100000"},
		{"k\tv\na\t1.000\nb\t7.000", "could be 1 or 1000"},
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
	type double struct{ V float64 }
	checkSpellings(t, required("v"), Field.ID, []spelling{
		{"v\n12.0\n007\nv1.0\n1.10\n12,0\n=\"007\"\n1e+05\n1.5e+15\n1e334455\nC++17", "12 007 v1.0 1.10 12 007 100000 1500000000000000 1e334455 C++17"},
		{parquetOf(t, []double{{12}, {1<<53 - 1}}), "12 9007199254740991"},
	}, []spelling{
		{"v\n1.23457E+11", "has rounded"},
		{"k;v\na;1,23457E+15", "has rounded"},
		{"v\n1E+19", "has rounded"},
		{"v\n1.2345678901234568e+18", "has rounded"},
		{parquetOf(t, []double{{1 << 60}}), "has rounded"},
	})
}

func TestMissing(t *testing.T) {
	checkSpellings(t, required("v"), Field.Missing, []spelling{
		{"k,v\na,\na,NA\na,null\na,\\N\na,#N/A", "true true true true true"},
		{"v\n0\nno\n-1\n#REF!", "false false false false"},
	}, nil)
}

func TestNull(t *testing.T) {
	checkSpellings(t, required("v"), Field.Null, []spelling{
		{"k,v\na,\na,NULL\na,\\N\na,#N/A", "true true true true"},
		{"v\nNA\nNone\nNan\n0", "false false false false"},
	}, nil)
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
		"2026-03-14T15:00:00Z":    {"2026031415", "26031415"},
		"2030-03-17T18:14:11Z":    {"1900001651"},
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
		{"v\n26-03-14\n26-04-01", "could start or end with its year"},
		{"v\n26/03/04 10:00", "could start or end with its year"},
		{"v\n46085", "spreadsheet's day number"},
	})
}

func TestDateOrder(t *testing.T) {
	o := required("v")
	checkSpellings(t, o, Field.Date, []spelling{
		{"v\n03/04/2026\n25/04/2026", "2026-04-03 2026-04-25"},
		{"v\n03/04/2026\n04/25/2026", "2026-03-04 2026-04-25"},
		{`{"v":"03/04/2026"}{"v":"04/25/2026"}`, "2026-03-04 2026-04-25"},
		{"v,end\n03/04/2026,25/04/2026", "2026-04-03"},
		{"v\n03.04.2026", "2026-04-03"},
		{"v\n04/04/2026\n2026-03-04T23:30:00-05:00", "2026-04-04 2026-03-04"},
	}, []spelling{
		{"v\n03/04/2026", `f:2: v "03/04/2026" could be 3 April or March 4; pass --date-order dmy or mdy`},
		{"v,version\n03/04/2026,1.13.10", "pass --date-order"},
		{"v\n25/04/2026\n04/25/2026", "f:3: v \"04/25/2026\" has its day and month in the other order"},
	})
	o.DateOrder = "dmy"
	checkSpellings(t, o, Field.Date, []spelling{{"v\n26-03-04", "2004-03-26"}}, nil)
	o.DateOrder = "mdy"
	checkSpellings(t, o, Field.Date, []spelling{{"v\n03/04/2026", "2026-03-04"}}, []spelling{{"v\n25/04/2026", "other order"}})
	o.DateOrder = "ymd"
	_, err := openText("v\n1", o)
	wantFault(t, err, 0, "dmy or mdy")
}

func TestDateOrderFromALateRow(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f.csv")
	if err := os.WriteFile(path, []byte("v\n"+strings.Repeat("03/04/2026 10:00\n", 50_000)+"03/13/2026 10:00\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	r, err := Open(path, required("v"))
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	inMarch := 0
	err = InParts(r, 2, func(part *Reader) (rows int) {
		for v := part.Field("v"); part.Next(); {
			if v.Time().Month() == time.March {
				rows++
			}
		}
		return rows
	}, func(rows int) error { inMarch += rows; return nil })
	if err != nil || inMarch != 50_001 {
		t.Errorf("%d rows are in March: %v", inMarch, err)
	}
}
