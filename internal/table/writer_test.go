package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

var (
	formats   = []string{"csv", "jsonl", "parquet"}
	everyKind = []Heading{{"id", Integer}, {"text", Text}, {"value", Real}, {"at", Timestamp}, {"extra", JSON}}
)

func written(t testing.TB, format string, headings []Heading, rows [][]any) string {
	t.Helper()
	var file bytes.Buffer
	writeRows(t, &file, format, headings, rows)
	return file.String()
}

func writeRows(t testing.TB, to io.Writer, format string, headings []Heading, rows [][]any) {
	t.Helper()
	w, err := NewWriter(to, format, headings)
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows {
		for _, cell := range row {
			switch cell := cell.(type) {
			case string:
				w.Text(cell)
			case int64:
				w.Int(cell)
			case float64:
				w.Float(cell)
			case time.Time:
				w.Time(cell)
			case []byte:
				w.JSON(cell)
			default:
				w.Null()
			}
		}
		if err := w.EndRow(); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
}

func TestWrittenText(t *testing.T) {
	at := time.Date(2026, 3, 4, 16, 30, 0, 5e6, time.FixedZone("", 3600))
	rows := [][]any{{int64(-1), `=A1&"x"`, 0.1, at, []byte("[1, 2]")}, {nil, "caf\xe9", math.NaN(), nil, []byte{}}}
	for format, want := range map[string]string{
		"csv": "id,text,value,at,extra\n-1,\"'=A1&\"\"x\"\"\",0.1,2026-03-04T15:30:00.005Z,\"[1, 2]\"\n,caf\uFFFD,,,\n",
		"jsonl": `{"id":-1,"text":"=A1&\"x\"","value":0.1,"at":"2026-03-04T15:30:00.005Z","extra":[1,2]}` + "\n" +
			`{"id":null,"text":"caf` + "\uFFFD" + `","value":null,"at":null,"extra":null}` + "\n",
	} {
		if got := written(t, format, everyKind, rows); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", format, got, want)
		}
	}
}

func TestFormulasAreGuarded(t *testing.T) {
	for text, want := range map[string]string{
		"=1": "'=1", "+1+1": "'+1+1", "-1-1": "'-1-1", "-1": "-1", "+": "+", "'-1": "''-1", "@a": "'@a", " =1": "' =1", "\t1": "\"'\t1\"", "'=1": "''=1",
		"'tis": "'tis", "a=1": "a=1", "a;=1": `"a;=1"`,
	} {
		file := written(t, "csv", []Heading{{"v", Text}}, [][]any{{text}})
		if file != "v\n"+want+"\n" {
			t.Errorf("%q was written as %q, want %q", text, file, want)
		}
		wantRows(t, file, required("v"), [][]string{{strings.TrimSpace(text)}})
	}
}

func randomText(rng *rand.Rand) string {
	pieces := []string{",", ";", "\t", "|", `"`, "'", "\n", "\r\n", "\r", " ", "=", "-", `\`, "{", "é", "😀", "\x00", "\u2028", "text", "id", "1.234", "null"}
	var text strings.Builder
	for range rng.IntN(8) {
		text.WriteString(pieces[rng.IntN(len(pieces))])
	}
	return text.String()
}

func randomRows(rng *rand.Rand, n int) (rows [][]any) {
	for range n {
		value := float64(rng.IntN(1e6)) / 1000
		if rng.IntN(2) == 0 {
			value = rng.NormFloat64() * math.Pow(10, float64(rng.IntN(600)-300))
		}
		row := []any{
			int64(rng.Uint64()) >> rng.IntN(64), randomText(rng), value, time.UnixMilli(rng.Int64N(8e12) - 1e12).UTC(),
			fmt.Appendf(nil, `{"k":[%d,"a,b"]}`, rng.IntN(9)),
		}
		if rng.IntN(3) == 0 {
			row[1+rng.IntN(4)] = nil
		}
		rows = append(rows, row)
	}
	return rows
}

func TestRoundTrip(t *testing.T) {
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 1))
		n := rng.IntN(40)
		if seed == 0 {
			n = 20_000 // past the first window, page and batch
		}
		rows := randomRows(rng, n)
		for _, format := range formats {
			if format == "jsonl" && n == 0 {
				continue // no bytes at all
			}
			file := written(t, format, everyKind, rows)
			if seed%3 == 1 {
				file = gzipped(file)
			}
			if err := compareRows(mustOpen(t, file, required("id", "text", "value", "at", "extra")), rows); err != nil {
				t.Fatalf("seed %d, %s: %v", seed, format, err)
			}
		}
	}
}

func compareRows(r *Reader, rows [][]any) error {
	for _, row := range rows {
		if !r.Next() {
			return errors.Join(io.ErrUnexpectedEOF, r.Err())
		}
		for i, want := range row {
			var got any
			switch f := r.Field(everyKind[i].Name); cell := want.(type) {
			case string:
				got, want = f.String(), strings.TrimSpace(cell)
			case int64:
				got = f.Int()
			case float64:
				got = f.Float()
			case time.Time:
				got = f.Time()
			case []byte:
				got, want = f.String(), string(cell)
			default:
				got, want = f.Empty(), true
			}
			if got != want {
				return fmt.Errorf("line %d: got %#v, want %#v", r.Line(), got, want)
			}
		}
	}
	if r.Next() {
		return errors.New("too many rows")
	}
	return r.Err()
}

type fullDisk struct{}

var errFull = errors.New("full")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestWriterReportsFailure(t *testing.T) {
	for _, format := range formats {
		for want, write := range map[string]func(*Writer){
			"full":          func(w *Writer) { w.Int(1); w.Null(); _ = w.EndRow() },
			"does not fit":  func(w *Writer) { w.Text("a") },
			"1 of 2 cells":  func(w *Writer) { w.Int(1); _ = w.EndRow() },
			"was not ended": func(w *Writer) { w.Int(1); w.Null() },
			"invalid JSON":  func(w *Writer) { w.Int(1); w.JSON([]byte("{")) },
		} {
			w, err := NewWriter(fullDisk{}, format, []Heading{{"n", Integer}, {"j", JSON}})
			if err != nil {
				t.Fatal(err)
			}
			write(w)
			if err := w.Close(); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", format, err, want)
			}
		}
	}
	if _, err := NewWriter(io.Discard, "xlsx", everyKind); err == nil {
		t.Error("an unknown format was accepted")
	}
}
