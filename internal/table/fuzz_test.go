package table

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// FuzzCSV checks that whatever encoding/csv accepts is split in the same way.
func FuzzCSV(f *testing.F) {
	for _, seed := range []string{"a,b\n1,2", "\"a\"\"\",\"b\nc\"\r\n,\r\n", "0123456,89,,abcdefgh,\n\n\"\"", "é,\"x\r\ny\""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		reference := csv.NewReader(strings.NewReader(text))
		reference.FieldsPerRecord = -1
		want, wantErr := reference.ReadAll()
		want = slices.DeleteFunc(trimmed(want), func(row []string) bool { return strings.Join(row, "") == "" })

		s := csvScanner{dialect: dialect{separator: ',', newline: '\n', crlf: true}, text: windowOn([]byte(text), 1)}
		var got [][]string
		_, err := s.scan()
		for ; err == nil; _, err = s.scan() {
			var row []string
			for i := range s.cells {
				row = append(row, string(s.at(i)))
			}
			got = append(got, row)
		}
		if wantErr == nil && len(text) < MaxColumns && (!errors.Is(err, io.EOF) || !slices.EqualFunc(trimmed(got), want, slices.Equal)) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}

// FuzzJSON checks that an object is accepted just when encoding/json accepts it, with the same members.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a":1,"b":[{"c":null},-0.5e3]}`, `{"\u00e9":"\ud83d\ude00\n\/","x":"\ud83d"}`, `{"a":-0.5,"b":"x"}`, `{"a":01,"b":1.}`, `{"a":null,"b":1e3}`, `{"a":01}`, `{"a":1,}`, `{"a":[}]}`, "{\"a\":\"\t\"}", `{"a":"\\"}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !strings.HasPrefix(text, "{") || !utf8.ValidString(text) || strings.Contains(text, "NaN") || strings.Count(text, "[")+strings.Count(text, "{") >= MaxNesting {
			t.Skip()
		}
		var want map[string]json.RawMessage
		wantErr := json.NewDecoder(strings.NewReader(text)).Decode(&want)
		s := newJSONSource(windowOn([]byte(text), 1))
		_ = s.split([]byte(`{"a":1,"b":2}`)) // so that objects of this shape take the quick way
		if err := s.split([]byte(text)); (err == nil) != (wantErr == nil) {
			t.Fatalf("got %v; encoding/json gives %v", err, wantErr)
		} else if err != nil {
			return
		}
		got := map[string]json.RawMessage{}
		for _, m := range s.members {
			key, value := s.object[m.key.start:m.key.end], s.object[m.value.start:m.value.end]
			var name, inside string
			if err := json.Unmarshal(key, &name); err != nil {
				t.Fatal(err)
			}
			got[name] = value
			if value[0] == '"' && (json.Unmarshal(value, &inside) != nil || string(s.unquote(value)) != strings.TrimSpace(inside)) {
				t.Errorf("%s was read as %q, want %q", value, s.unquote(value), inside)
			}
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

// FuzzCell checks that numbers and times agree with the standard library wherever it reads them.
func FuzzCell(f *testing.F) {
	for _, seed := range []string{"0.1", "123456789.123456", "-1e-7", "1.234,5 €", "9007199254740993", "2026-03-04T15:30:00.5+01:00", "2026-03-04 23:59:59.25Z", "2026-03-04T24:00:00", "4/3/26 3:30 pm", "1.7e+09"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c := &column{reader: &Reader{}, decimal: '.', order: dayFirst, numeric: unixTime}
		number, err := c.parseFloat(text)
		if want, wantErr := strconv.ParseFloat(text, 64); wantErr == nil && isFinite(want) && !strings.ContainsAny(text, "xX") && (err != nil || number != want) {
			t.Errorf("got %v, %v; want %v", number, err, want)
		}
		whole, err := c.parseInt(text)
		if want, wantErr := strconv.ParseInt(text, 10, 64); wantErr == nil && (err != nil || whole != want) {
			t.Errorf("got %v, %v; want %v", whole, err, want)
		}
		at, err := c.parseTime(text)
		if quick, ok := c.quickISO(text); ok && (err != nil || !quick.Equal(at)) {
			t.Errorf("the quick way gives %v, and the other %v, %v", quick, at, err)
		}
		for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
			if want, wantErr := time.Parse(layout, text); wantErr == nil && (err != nil || !at.Equal(want)) {
				t.Errorf("got %v, %v; want %v", at, err, want)
			}
		}
	})
}

// FuzzOpen checks that any text gives valid UTF-8 or an *Error within the file.
func FuzzOpen(f *testing.F) {
	for _, seed := range []string{"Title\n\na;b\r\n1,5;3/4/2026\r\nTotal;2", "sep=|\n1|2", `[{"a":"[1]","b":NaN}]`, "\xff\xfea\x00", "a\n'=1"} {
		f.Add([]byte(seed), true)
	}
	f.Fuzz(func(t *testing.T, file []byte, headerless bool) {
		o := Options{Columns: []Column{{Name: "a"}, {Name: "b"}}}
		if headerless {
			o.Headerless = []string{"a", "b"}
		}
		r, err := openText(string(file), o)
		if err == nil {
			defer r.Close()
			for a, b := r.Field("a"), r.Field("b"); r.Next(); {
				if !utf8.Valid(a.Bytes()) {
					t.Errorf("%q is not UTF-8", a.Bytes())
				}
				if !b.Empty() {
					_, _, _, _ = a.Float(), a.Bool(), b.Time(), b.Floats()
				}
			}
			err = r.Err()
		}
		lines := 1 + bytes.Count(file, []byte("\n")) + bytes.Count(file, []byte("\r"))
		if fault, ok := errors.AsType[*Error](err); err != nil && (!ok || fault.File != "f" || fault.Line > lines && !bytes.HasPrefix(file, []byte(gzipMagic))) {
			t.Errorf("got %#v", err)
		}
	})
}
