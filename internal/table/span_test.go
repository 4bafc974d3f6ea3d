package table

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSpansTogetherYieldTheFilesRowsAndLines(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.csv")
	cell := rapid.SampledFrom([]string{"a", "12", "", `"x,y"`, "\"two\nlines\"", "\"a,b\nc,d\ne\"", `"say ""no"""`, `5" wide`, "é"})
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom([]string{"", "\ufeff", "Report\n\n", "\ufeffsep=,\n"}).Draw(t, "top") + "one,two\n"
		for range rapid.IntRange(0, 30).Draw(t, "rows") {
			text += cell.Draw(t, "one") + "," + cell.Draw(t, "two") + "\n"
		}
		text = strings.TrimSuffix(text, rapid.SampledFrom([]string{"", "\n"}).Draw(t, "end"))
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "newline"))), 0o600); err != nil {
			t.Fatal(err)
		}
		open := func() *Reader {
			r, err := Open(path, Options{Columns: []Column{{Name: "one", Required: true}, {Name: "two", Required: true}}})
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = r.Close() })
			return r
		}
		rows := func(r *Reader) (rows []string) {
			for r.Next() {
				rows = append(rows, fmt.Sprintf("%d %q %q", r.Line(), r.Field("one").Bytes(), r.Field("two").Bytes()))
			}
			return rows
		}
		spans, err := open().Spans(rapid.IntRange(1, 12).Draw(t, "spans"))
		var got []string
		for i, line := 0, 0; i < len(spans) && err == nil; i++ {
			r := open()
			_ = r.Narrow(spans[i], line) // the reader keeps the error
			if part := rows(r); r.EndsInQuotes() {
				spans[i+1].From = spans[i].From
			} else {
				got, line, err = append(got, part...), r.NextLine(), r.Err()
			}
		}
		if want := rows(open()); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%v gave %q (%v), want %q", spans, got, err, want)
		}
	})
}

func TestReplayReadsCellsInTheFilesOwnSpelling(t *testing.T) {
	for text, cell := range map[string]string{"name;price\na;0,5\n": "1,250", `{"name":"a","price":0.5}`: "1.25"} {
		r, err := Open("-", Options{Stdin: strings.NewReader(text), Columns: []Column{{Name: "price"}}})
		if err != nil {
			t.Fatal(err)
		}
		price, name := r.Field("price"), r.Field("name")
		var got string
		r.Replay([]Field{price, name}, [][]byte{[]byte(cell), []byte("b")}, 7, func() { got = fmt.Sprint(r.Line(), price.Float(), " ", name.String()) })
		if want := "7 1.25 b"; got != want || r.Err() != nil {
			t.Errorf("%s: got %s (%v), want %s", text, got, r.Err(), want)
		}
	}
}
