package table

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/adloop/adloop/internal/testdata"
)

func required(names ...string) (o Options) {
	for _, name := range names {
		o.Columns = append(o.Columns, Column{Name: name, Required: true})
	}
	return o
}

func openText(file string, o Options) (*Reader, error) {
	o.Stdin, o.Name = strings.NewReader(file), "f"
	return Open("-", o)
}

func mustOpen(t testing.TB, file string, o Options) *Reader {
	t.Helper()
	r, err := openText(file, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	return r
}

// cellsOf returns the text of the named columns, or of all if there are no names.
func cellsOf(r *Reader, names ...string) (rows [][]string, err error) {
	if names == nil {
		names = r.Names()
	}
	var fields []Field
	for _, name := range names {
		fields = append(fields, r.Field(name))
	}
	for r.Next() {
		var row []string
		for _, f := range fields {
			row = append(row, f.String())
		}
		rows = append(rows, row)
	}
	return rows, r.Err()
}

// readText returns the declared columns of a file, or all if none is declared.
func readText(file string, o Options) ([][]string, error) {
	r, err := openText(file, o)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var names []string
	for _, c := range o.Columns {
		names = append(names, c.Name)
	}
	return cellsOf(r, names...)
}

func wantRows(t *testing.T, file string, o Options, want [][]string) {
	t.Helper()
	if got, err := readText(file, o); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %.200q, %v; want %.200q", got, err, want)
	}
}

func wantFault(t *testing.T, err error, line int, cause string) {
	t.Helper()
	fault, ok := errors.AsType[*Error](err)
	if !ok || fault.File != "f" || fault.Line != line || !strings.Contains(fault.Message, cause) {
		t.Errorf("got %v; want an *Error at f:%d with %q", err, line, cause)
	}
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text) // A bytes.Buffer does not fail.
	_ = w.Close()
	return packed.String()
}

func utf16Text(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "ad_id,text\n1,\"Café, \"\"new\"\"\"\n2,Tea\n"
	const lines = `{"ad_id":1,"text":"Caf\u00e9, \"new\""}` + "\n" + `{"ad_id":"2","text":"Tea"}` + "\n"
	const cafe = `"Café, ""new"""`
	for name, file := range map[string]string{
		"clean":              clean,
		"no last newline":    strings.TrimSpace(clean),
		"CRLF":               strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                 strings.ReplaceAll(clean, "\n", "\r"),
		"CR CR LF":           strings.ReplaceAll(clean, "\n", "\r\r\n"),
		"UTF-8 mark":         "\ufeff" + clean,
		"UTF-16LE":           utf16Text(unicode.LittleEndian, clean),
		"UTF-16BE":           utf16Text(unicode.BigEndian, clean),
		"gzip":               gzipped(clean),
		"gzip in two parts":  gzipped(clean[:15]) + gzipped(clean[15:]),
		"gzipped UTF-16":     gzipped(utf16Text(unicode.LittleEndian, clean)),
		"semicolons":         "ad_id;text\n1;Café, \"new\"\n2;Tea\n",
		"tabs":               "ad_id\ttext\n1\tCafé, \"new\"\n2\tTea\n",
		"Excel's hint":       "sep=:\nad_id:text\n1:" + cafe + "\n2:Tea\n",
		"names and order":    " TEXT ,note,Ad ID\n" + cafe + ",,1\nTea,x,2\n",
		"padding":            "adId , text\n 1 , " + cafe + " \n2,\tTea\n",
		"titles":             "Ads, by week\nExported,2026-03-04\n\n" + clean,
		"padded title":       "Text,\n,\n" + clean,
		"empty rows":         "\n\nad_id,text\n\n1," + cafe + "\n , \n2,Tea\n,\n\n",
		"trailing separator": "ad_id,text\n1," + cafe + ",\n2,Tea,\n",
		"pandas' index":      ",ad_id,text\n0,1," + cafe + "\n1,2,Tea\n",
		"joined files":       "ad_id,text\n1," + cafe + "\n\ufeffad_id,text\n2,Tea\n",
		"JSON Lines":         lines,
		"JSON Lines, messy":  "\ufeff\r\n" + strings.ReplaceAll(lines, "\n", "\r\n\r\n{}\n"),
		"JSON names":         `{"Text":"Café, \"new\"","Ad ID":1}{"adId":2,"x":{"text":[]},"TEXT":" Tea "}`,
		"JSON array":         "[\n" + strings.Replace(lines, "\n", ",", 1) + "]\n",
		"gzipped JSON":       gzipped(lines),
	} {
		t.Run(name, func(t *testing.T) {
			wantRows(t, file, required("ad_id", "text"), [][]string{{"1", `Café, "new"`}, {"2", "Tea"}})
		})
	}
}

func TestOneColumnOfFreeText(t *testing.T) {
	for _, texts := range [][]string{
		{"Run, walk", "Rain, sun", "Tea, cake"},
		{"Call, text, or write", "One, two", "Red, green, blue"},
		{"a;b", "c\td", "e|f"},
		{`"Wow" said Ann`, `A 12" pizza`, `He said "no", twice`},
		{"{topic} today", "# 1", "Total", "text"},
	} {
		var want [][]string
		for _, text := range texts {
			want = append(want, []string{text})
		}
		wantRows(t, "Headlines\n\nText\n"+strings.Join(texts, "\n"), required("text"), want)
	}
	wantRows(t, "text\r\n\"a, b\r\nc\"\r\n", required("text"), [][]string{{"a, b\nc"}})
	wantRows(t, "Text\nsource,text\nweb,Hi\n", required("text"), [][]string{{"Hi"}})
}

func TestHeaderless(t *testing.T) {
	o := required("user", "clicks")
	o.Headerless = []string{"user", "clicks"}
	for _, file := range []string{"u1,3\nu2,0\n", "u1;3\nu2;0", "Report\n\nu1\t3\nu2\t0\n", "Clicks,User\n3,u1\n0,u2\n"} {
		wantRows(t, file, o, [][]string{{"u1", "3"}, {"u2", "0"}})
	}
	_, err := readText("person,hits\nu1,3\n", o)
	wantFault(t, err, 1, `no column "user" or "clicks"`)
	_, err = readText("Audience,UID\n"+strings.Repeat("young,u1\n", 5), o)
	wantFault(t, err, 1, `no column "user" or "clicks"`)
	_, err = readText("u1\nu2\n", o)
	wantFault(t, err, 1, "no header")
}

func TestRefusals(t *testing.T) {
	const row = `{"a":1,"b":2}` + "\n"
	many := strings.Repeat("1,2\n", 100_000)
	packed := gzipped("a,b\n1,2\n")
	for _, c := range []struct {
		name, file string
		line       int
		cause      string
	}{
		{"empty", " \n", 0, "empty"},
		{"only separators", ",,\n", 0, "empty"},
		{"missing column", "a,c\n1,2\n", 1, `no column "b"; found "a", "c"; if it has another name, pass --column b=NAME`},
		{"column twice", "a,b,A\n1,2,3\n", 1, "columns 1 and 3"},
		{"short row", "a,b\n\"x\ny\",2\n\n3\n", 5, "1 of the 2 cells"},
		{"long row", "a,b\n1,2\n1,2,5\n", 3, "3 cells where 2"},
		{"all rows long", "a,b\n1,2,5\n1,2,5\n", 2, "3 cells where 2"},
		{"late short row", "a,b\n" + many + "1", 100_002, "1 of the 2 cells"},
		{"open quote", "a,b\n1,\"x\n2,y\n", 2, "never closed"},
		{"open quote meets another", "a,b\n1,\"x\n2,\"y\"\n", 2, "not closed at the end"},
		{"backslash quote", "a,b\n1,\"x \\\"y\\\"\"\n", 2, `write a quote as ""`},
		{"totals", "a,b\nx,2\ny,3\nTotal: ads,6\nGrand total,6\n", 4, "totals"},
		{"Latin-1", "a,b\n1,2\nCaf\xe9,3\n", 3, "not UTF-8"},
		{"late Latin-1", "a,b\n" + many + "\xe9,3\n", 100_002, "not UTF-8"},
		{"UTF-16 with no mark", "a\x00,\x00b\x00", 1, "not UTF-8"},
		{"workbook", "PK\x03\x04....", 0, "save the sheet as CSV"},
		{"fence", "```csv\na,b\n```\n", 0, "Markdown"},
		{"gzip cut", packed[:len(packed)-3], 0, "cut short"},
		{"gzip checksum", packed[:len(packed)-8] + "12345678", 0, "damaged"},
		{"JSON cut", row + `{"a":1,"b`, 2, "cut short"},
		{"JSON line cut", row + `{"a":1,` + "\n" + row, 2, "not closed"},
		{"JSON array cut", "[" + row, 2, "before its array is closed"},
		{"JSON syntax", "[\n{\n\"a\": 1,\n\"b\": tru\n}]", 4, "invalid JSON"},
		{"JSON scalar", row + "7\n", 2, "expected a JSON object"},
		{"JSON comment", "// note\n" + row, 1, `expected a JSON object, found "// note"`},
		{"JSON key twice", row + `{"a":1,"b":2,"A":3}`, 2, "twice"},
		{"JSON key missing", `{"a":1}`, 0, `no column "b"`},
		{"CSV row limit", "a,b\n1,\"" + strings.Repeat("x", MaxRowBytes+9), 2, "16 MiB"},
		{"JSON row limit", row + `{"a":"` + strings.Repeat("x", MaxRowBytes+9), 2, "16 MiB"},
		{"header limit", strings.Repeat("a,", MaxColumns) + "b\n", 1, "limit of 10000"},
		{"cell limit", "a,b\n" + strings.Repeat(`"",`, MaxColumns+1), 2, "limit of 10000"},
		{"nesting limit", `{"a":` + strings.Repeat("[", 1e6), 1, "limit of 64"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := readText(c.file, required("a", "b"))
			wantFault(t, err, c.line, c.cause)
		})
	}
}

func TestMaxUnpacked(t *testing.T) {
	text := strings.Repeat("x", 1<<20)
	for _, file := range []string{gzipped("a\n" + text), written(t, "parquet", []Heading{{"a", Text}}, [][]any{{text}})} {
		wantRows(t, file, Options{MaxUnpacked: 8 << 20}, [][]string{{text}})
		_, err := readText(file, Options{MaxUnpacked: 1 << 20})
		wantFault(t, err, 0, "larger than the limit of 1 MiB")
	}
}

func TestValueIsNotTakenForHeader(t *testing.T) {
	_, err := readText("headline,kind\nShoes,image\nBoots,text\nHats,video\n", required("text"))
	wantFault(t, err, 1, `no column "text"; found "headline", "kind"`)
}

func TestTotalAsData(t *testing.T) {
	wantRows(t, "a,b\nTotal,1\nShell,2\nTotal,3\n", Options{}, [][]string{{"Total", "1"}, {"Shell", "2"}, {"Total", "3"}})
	wantRows(t, "a,b,c\nShell,900,3\nTotal,1100,5\nBP,1200,2\n", required("b"), [][]string{{"900"}, {"1100"}, {"1200"}})
	wantRows(t, "a,b,c\nTotal,1,fuel\n", Options{}, [][]string{{"Total", "1", "fuel"}})
}

func TestProvenTotalsAreSkipped(t *testing.T) {
	for _, file := range []string{
		"a,b\nx,2\ny,3\nTotal: ads,5\nGrand total,5\n",
		"a,b\nTotal,5\nx,2\ny,3\n",
		"a;b;c\nx;2;1.000,25\ny;3;0,5\nGesamt;;1.000,75\n",
		"a,b,c\nx,2,shoes\nTotal,9, --\ny,3,boots\nTOTAL,9,\n",
	} {
		wantRows(t, file, required("a", "b"), [][]string{{"x", "2"}, {"y", "3"}})
	}
	long := "a,b,c\n" + strings.Repeat("x,2,shoes\n", 50_000) + "Total,7,\n"
	if r := mustOpen(t, long, Options{}); r.Skip(1e6) != 50_000 || r.Err() != nil {
		t.Errorf("the totals of a long file were counted, or refused: %v", r.Err())
	}
	wantRows(t, "a,b,c\nShell,1,oil\nTotal,2,oil\nTotal,3,\nBP,4,oil\n", required("b"), [][]string{{"1"}, {"2"}, {"3"}, {"4"}})
}

func TestSumsWithoutALabelOfTotalsAreRefused(t *testing.T) {
	const rows = "a,b,c\nx,2,0.5\ny,3,1\nz,1,2\n"
	for _, label := range []string{"", "All"} {
		_, err := readText(rows+label+",6,3.5\n", Options{})
		wantFault(t, err, 5, "row of totals")
		wantRows(t, rows+label+",6,3\n", required("b"), [][]string{{"2"}, {"3"}, {"1"}, {"6"}})
	}
}

func TestAnObjectOfColumnsIsNoRow(t *testing.T) {
	for _, file := range []string{`{"a":{"0":"x","1":"y"},"b":{"0":1,"1":2}}`, `{"a":["x","y"],"b":[1,null]}`, `{"columns":["a"],"data":[["x"]]}`} {
		_, err := readText(file, required("a"))
		wantFault(t, err, 0, `orient="records"`)
	}
	wantRows(t, `{"a":["x"],"b":1}`, required("a"), [][]string{{`["x"]`}})
}

func TestALookalikeOfAnAbsentColumnIsRefused(t *testing.T) {
	o := Options{Columns: []Column{{Name: "a", Required: true}, {Name: "conversion", Typos: 1, Lookalikes: []string{"order_value"}}}}
	for _, title := range []string{"Conversions", "converson", "Order Value (EUR)"} {
		_, err := readText("a,"+title+"\nx,1\n", o)
		wantFault(t, err, 1, "looks like conversion")
		wantRows(t, "a,conversion,"+title+"\nx,1,2\n", o, [][]string{{"x", "1"}})
	}
	wantRows(t, "a,version\nx,1\n", o, [][]string{{"x", ""}})
	o.Rename = map[string]string{"conversion": "conversions"}
	wantRows(t, "a,Conversions\nx,1\n", o, [][]string{{"x", "1"}})
}

func TestTitlesWithStopsAndUnits(t *testing.T) {
	o := Options{Columns: []Column{{Name: "user_id"}, {Name: "value"}, {Name: "time"}}}
	wantRows(t, "user.id,Value (EUR),Time [UTC]\nu,2,3\n", o, [][]string{{"u", "2", "3"}})
	const file = "user.id,user_id,Value ($),Time (PST)\nv,u,2,3\n"
	wantRows(t, file, o, [][]string{{"u", "2", ""}})
	if got := mustOpen(t, file, o).Unread(o.Columns); !slices.Equal(got, []string{"user.id", "time_(pst)"}) {
		t.Errorf("unread are %q", got)
	}
}

func TestRenamesAndAliases(t *testing.T) {
	o := Options{Columns: []Column{{Name: "click", Required: true}, {Name: "user_id", Aliases: []string{"cookie"}}, {Name: "value"}}}
	o.Rename = map[string]string{"Click": "was clicked"}
	for _, file := range []string{"click,Cookie,Was Clicked\nold,u,1\n", `{"click":"old","Cookie":"u","Was Clicked":1}`} {
		wantRows(t, file, o, [][]string{{"1", "u", ""}})
		r := mustOpen(t, file, o)
		if got := fmt.Sprint(r.Names(), r.Titles(), r.Has("user_id"), r.Has("value")); got != "[cookie click] [Cookie Was Clicked] true false" {
			t.Errorf("names, titles and presence are %s", got)
		}
	}
	_, err := openText("click\n1\n", o)
	wantFault(t, err, 1, `there is no column "was clicked"`)
	o.Rename = map[string]string{"clock": "click"}
	_, err = openText("click\n1\n", o)
	wantFault(t, err, 0, "not one of the columns to read")
}

func TestObjects(t *testing.T) {
	long := strings.Repeat("é", sampleBytes)
	objects := []string{"{\n  \"id\": \"a\",\n  \"anchors\": [{\"text\": \"} ]\"}]\n}", `{"id":"` + long + `"}`}
	for file, want := range map[string][]string{
		objects[0]:                               {"1a"},
		objects[1]:                               {"1" + long},
		strings.Join(objects, "\n"):              {"1a", "5" + long},
		"[" + strings.Join(objects, ",\n") + "]": {"1a", "5" + long},
		"[ ]\n":                                  nil,
	} {
		r := mustOpen(t, file, required("id"))
		var got []string
		for r.Next() {
			got = append(got, fmt.Sprint(r.Line(), r.Field("id").String()))
		}
		if r.Err() != nil || !slices.Equal(got, want) {
			t.Errorf("%.30q: got %.60q, %v", file, got, r.Err())
		}
	}
}

func TestFilesAndStreams(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f.csv")
	if _, err := Open(path, Options{}); err == nil || !strings.HasPrefix(err.Error(), path+": ") {
		t.Errorf("a missing file gave %v", err)
	}
	file := "a,b\n" + strings.Repeat("é,\"€\n\"\n", 100_000)
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	r, err := Open(path, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	early := r.Progress()
	if rows, err := cellsOf(r); err != nil || len(rows) != 100_000 || r.Line() != 200_000 || early > 0.5 || r.Progress() != 1 {
		t.Errorf("%d rows to line %d, progress from %v to %v, %v", len(rows), r.Line(), early, r.Progress(), err)
	}

	broken := io.MultiReader(iotest.HalfReader(strings.NewReader(file)), iotest.ErrReader(errors.New("gone")))
	if r, err = Open("-", Options{Stdin: broken, Name: "f"}); err != nil {
		t.Fatal(err)
	}
	_, err = cellsOf(r)
	wantFault(t, err, 200_002, "gone")
}

func TestEveryCutIsRefused(t *testing.T) {
	headings := []Heading{{"a", Text}, {"b", Integer}}
	for name, file := range map[string]string{
		"gzip":    gzipped("a,b\nx,1\ny,2\n"),
		"array":   `[{"a":"x","b":1}, {"a":"y","b":[2]}]`,
		"Parquet": written(t, "parquet", headings, [][]any{{"x", int64(1)}}),
	} {
		for n := range len(file) {
			if rows, err := readText(file[:n], required("a", "b")); err == nil {
				t.Errorf("%s cut to %d of %d bytes was read as %q", name, n, len(file), rows)
			}
		}
	}
}

func TestPublicFilesAgreeWithEncodingCSV(t *testing.T) {
	for _, name := range []string{"text/upworthy", "text/news", "text/ads_rated", "text/pages", "attribution/touches_july2018"} {
		packed, err := os.ReadFile(testdata.Path(t, "data/"+name+".csv.gz"))
		if err != nil {
			t.Fatal(err)
		}
		plain, err := gzip.NewReader(bytes.NewReader(packed))
		if err != nil {
			t.Fatal(err)
		}
		want, err := csv.NewReader(plain).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		wantRows(t, string(packed), Options{}, trimmed(want[1:]))
	}
}

func trimmed(rows [][]string) [][]string {
	for _, row := range rows {
		for i := range row {
			row[i] = strings.TrimSpace(row[i])
		}
	}
	return rows
}

func TestOtherFormatsAreNamed(t *testing.T) {
	for start, name := range map[string]string{"BZh91AY&SY\xda": "bzip2", "ARROW1\x00\x00\xff": "Feather", "\x80\x05\x95\x01": "pickle", "PK\x03\x04": "ZIP"} {
		_, err := readText(start, Options{})
		wantFault(t, err, 0, name)
	}
}
