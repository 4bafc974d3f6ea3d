package table

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestSkipCountsAndCellsReadAsNextAndBytesDo(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	lines := []string{"x,1", "17,-2", "", ",", " , ", "a,b", "\ufeffa,b", "apple, 3", "\"two\nlines\",4", "y,\"5\n6\"", ",7", "'=x,8", "Total,9", "é,"}
	for _, style := range [][]string{{}, {",", ";"}, {"\n", "\r\n"}, {"\n", "\r"}} {
		text := "a,b\nx,1\nx,1\n"
		var body strings.Builder
		for range 60_000 {
			body.WriteString(lines[rng.IntN(len(lines))] + "\n")
		}
		file := strings.NewReplacer(style...).Replace(text + body.String() + "last,0")
		whole, skipping := mustOpen(t, file, required("a", "b")), mustOpen(t, file, required("a", "b"))
		fields, cells := []Field{skipping.Field("b"), {}, skipping.Field("a"), skipping.Field("none")}, make([][]byte, 4)
		for more := true; more; {
			n, want := rng.IntN(20), 0
			for want < n && whole.Next() {
				want++
			}
			if got := skipping.Skip(n); got != want {
				t.Fatalf("%q: skipped %d rows, not %d", style, got, want)
			}
			if more = whole.Next(); more != skipping.Next() || more && whole.Line() != skipping.Line() {
				t.Fatalf("%q: at line %d, not %d", style, skipping.Line(), whole.Line())
			}
			if skipping.Cells(fields, cells); !slices.EqualFunc(cells, [][]byte{whole.Field("b").Bytes(), nil, whole.Field("a").Bytes(), nil}, bytes.Equal) {
				t.Fatalf("%q: line %d has the cells %q", style, whole.Line(), cells)
			}
		}
		if whole.Err() != nil || skipping.Err() != nil {
			t.Errorf("%q: %v, %v", style, whole.Err(), skipping.Err())
		}
	}
}

func TestRecognisedFormatKeepsEmptyLastCells(t *testing.T) {
	o := required("a")
	o.Recognise = func(separator byte, cells []string) []string {
		if separator == '\t' && len(cells) == 3 && cells[0] == "0" {
			return []string{"a", "b", "c"}
		}
		return nil
	}
	for _, file := range []string{"0\t\t\n1\tx\ty\n", "a\tb\tc\n0\t\t\n1\tx\ty\n"} {
		if rows, err := cellsOf(mustOpen(t, file, o), "a", "c"); err != nil || !slices.Equal(slices.Concat(rows...), []string{"0", "", "1", "y"}) {
			t.Errorf("%q gives %q, %v", file, rows, err)
		}
	}
}
