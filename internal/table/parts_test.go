package table

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
)

// linesAndCells reads the columns a and b, of which b is a number.
func linesAndCells(r *Reader) (rows []string) {
	for a, b := r.Field("a"), r.Field("b"); r.Next(); {
		rows = append(rows, fmt.Sprint(r.Line(), " ", a.String(), " ", b.Float()))
	}
	return rows
}

func TestPartsReadAsNextDoes(t *testing.T) {
	plain, quoted := strings.Repeat("some text in a cell of its own,1.250\n", 16_000), strings.Repeat("\"one \"\"line\"\"\nand, after it, another\",2\n5\" disk,3\n", 12_000)
	totals := strings.Repeat("Total,"+strings.Repeat("0", 40)+"9\n", 12_000)
	type row struct {
		A *string `parquet:",dict"`
		B *float64
	}
	rows := make([]row, 5*partRows+3)
	for i := range rows {
		if rows[i].B = new(float64(i)); i%7 > 0 {
			rows[i].A = new(strconv.Itoa(i % 100))
		}
	}
	for name, file := range map[string]string{
		"Parquet":              parquetOf(t, rows, parquet.MaxRowsPerRowGroup(30_000), parquet.PageBufferSize(9000)),
		"Parquet in one page":  parquetOf(t, rows, parquet.PageBufferSize(1<<20)),
		"Parquet with a fault": parquetOf(t, slices.Insert(rows, 3*partRows+1, row{})),
		"plain":                "a,b\n" + plain + "\n\na,b\nlast,2",
		"quotes":               "a,b\n" + quoted + plain,
		"carriage returns":     strings.ReplaceAll("a,b\n"+quoted, "\n", "\r"),
		"decimal commas":       strings.NewReplacer(",", ";", ".", ",").Replace("a,b\nx,0.5\n" + plain),
		"a long cell":          "a,b\nx,1\n\"" + plain + "\",1\nx,2\n",
		"two faults":           "a,b\n" + plain + "x,y\n" + plain + "x,1,2\n",
		"an open quote":        "a,b\n" + plain + "\"x,1\n" + plain,
		"not UTF-8":            "a,b\n" + plain + "\xff,1\n",
		"totals at the end":    "a,b\n" + plain + totals,
		"totals as data":       "a,b\nx,1\n" + totals + plain + totals,
		"JSON":                 strings.Repeat(`{"a":"x","b":1}`+"\n", 2*partRows+1),
		"a JSON array":         "[" + strings.Repeat(`{"a":"x","b":1},`+"\n", 2*partRows) + `{"b":2}]`,
		"JSON in any layout":   strings.Repeat(`{"a":"x","b":1}`+"\r\n"+`{"b":2e3,"a":[`+"\n{},\n{}\n]}\n", 12_000) + strings.Repeat(`{"a":"y","b":3},`, 40_000) + "\n",
		"JSON with a fault":    strings.Repeat(`{"a":"x","b":1}`+"\n", partRows+5) + `{"a":"x"}`,
	} {
		whole := mustOpen(t, file, required("a", "b"))
		want := linesAndCells(whole)
		for _, threads := range []int{1, 3} {
			r := mustOpen(t, file, required("a", "b"))
			r.Next()
			got := slices.Clone(want[:1])
			err := InParts(r, threads, linesAndCells, func(rows []string) error { got = append(got, rows...); return nil })
			if fmt.Sprint(err) != fmt.Sprint(whole.Err()) || err == nil && !slices.Equal(got, want) {
				t.Errorf("%s on %d threads: %d rows and %v; want %d and %v", name, threads, len(got), err, len(want), whole.Err())
			}
		}
	}
}

func TestPartsStopAtMergesError(t *testing.T) {
	stop, merges := errors.New("stop"), 0
	r := mustOpen(t, "a,b\n"+strings.Repeat("some text in a cell of its own,1\n", 30_000), required("a", "b"))
	if err := InParts(r, 2, linesAndCells, func([]string) error { merges++; return stop }); !errors.Is(err, stop) || merges != 1 {
		t.Errorf("got %v after %d merges", err, merges)
	}
}

func checkQuickDecimal(t *testing.T, text string) (read bool) {
	got, ok := quickDecimal(text)
	if want, err := strconv.ParseFloat(text, 64); ok && (err != nil || math.Float64bits(got) != math.Float64bits(want)) {
		t.Fatalf("%q gives %v; strconv gives %v, %v", text, got, want, err)
	}
	return ok
}

func TestQuickDecimalAgreesWithStrconv(t *testing.T) {
	const draws = 300_000
	rng, read := rand.New(rand.NewPCG(1, 2)), 0
	for range draws {
		if checkQuickDecimal(t, strconv.FormatFloat(rng.NormFloat64()*math.Pow10(rng.IntN(12)-3), 'f', -1, 64)) {
			read++
		}
		digits := strings.Repeat("0", rng.IntN(6)) + strconv.FormatUint(rng.Uint64()>>rng.IntN(12), 10)
		point := rng.IntN(len(digits))
		checkQuickDecimal(t, digits[:point]+"."+digits[point:])
	}
	if read < draws*99/100 {
		t.Errorf("only %d of %d usual numbers were read quickly", read, draws)
	}
}

func FuzzQuickDecimal(f *testing.F) {
	for _, seed := range []string{"-0", ".5", "1.", "-.", "9007199254740993.0", "0.99999999999999999", "18446744073709551616", "0.1234567:", "4503599627370497.5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { checkQuickDecimal(t, text) })
}
