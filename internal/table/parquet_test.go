package table

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

func parquetOf[T any](t *testing.T, rows []T, options ...parquet.WriterOption) string {
	t.Helper()
	var file bytes.Buffer
	if err := parquet.Write(&file, rows, options...); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestParquetTypes(t *testing.T) {
	type anchor struct {
		Text string  `parquet:"text"`
		CTA  *string `parquet:"cta"`
	}
	type row struct {
		Flag    bool
		Big     uint64
		Single  float32
		Double  float64
		Price   int64     `parquet:",decimal(2:10)"`
		Day     int32     `parquet:",date"`
		At      time.Time `parquet:",timestamp(microsecond)"`
		ID      [16]byte  `parquet:",uuid"`
		Vector  []float32 `parquet:",list"`
		Anchors []anchor  `parquet:",list"`
		Index   int       `parquet:"__index_level_0__"`
	}
	buy := "Buy"
	file := parquetOf(t, []row{
		{true, math.MaxUint64, 0.1, 12, -5990, 20516, time.UnixMicro(1773502200000250), [16]byte{15: 1}, []float32{0.5, -1}, []anchor{{`"a"`, &buy}, {"b", nil}}, 7},
		{Double: math.NaN(), At: time.Unix(0, 0)},
	})
	wantRows(t, file, Options{}, [][]string{
		{
			"true", "18446744073709551615", "0.1", "12", "-59.90", "2026-03-04", "2026-03-14T15:30:00.00025Z",
			"00000000-0000-0000-0000-000000000001", "[0.5,-1]", `[{"text":"\"a\"","cta":"Buy"},{"text":"b","cta":null}]`,
		},
		{"false", "0", "0", "", "0.00", "1970-01-01", "1970-01-01T00:00:00Z", "00000000-0000-0000-0000-000000000000", "[]", "[]"},
	})
}

func TestHalfFloat(t *testing.T) {
	for raw, want := range map[string]float32{"\x00\x3c": 1, "\x00\xc1": -2.5, "\xff\x7b": 65504, "\x01\x00": 0x1p-24} {
		if got := halfFloat([]byte(raw)); got != want {
			t.Errorf("%x: got %v, want %v", raw, got, want)
		}
	}
}

func TestParquetCellsReadNowAndThen(t *testing.T) {
	type row struct {
		N    int64
		List []float32 `parquet:",list"`
	}
	rows := make([]row, 3000)
	for i := range rows {
		rows[i] = row{int64(i), []float32{float32(i), 1, 2}[:i%4]}
	}
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	r := mustOpen(t, parquetOf(t, rows, parquet.MaxRowsPerRowGroup(700), parquet.PageBufferSize(512)), Options{})
	n, list := r.Field("n"), r.Field("list")
	for i := 0; r.Next(); i++ {
		if i%301 != 0 {
			continue
		}
		if got := (row{n.Int(), list.Floats()}); !reflect.DeepEqual(got, rows[i]) {
			t.Errorf("got %v, want %v", got, rows[i])
		}
	}
	if err := errors.Join(r.Err(), r.Close()); err != nil || r.Line() != len(rows) {
		t.Errorf("stopped at row %d: %v", r.Line(), err)
	}
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestDamagedParquetGivesAnError(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	file := written(t, "parquet", everyKind, randomRows(rng, 30))
	refused := 0
	for range 300 {
		damaged := []byte(file)
		damaged[rng.IntN(len(file))] ^= 1 << rng.IntN(8)
		_, err := readText(string(damaged), Options{})
		if _, ok := errors.AsType[*Error](err); ok {
			refused++
		} else if err != nil {
			t.Fatalf("not an *Error: %v", err)
		}
	}
	if refused < 100 {
		t.Errorf("only %d of 300 damaged files were refused", refused)
	}
}

func TestParquetPageOverTheLimitIsNotUnpacked(t *testing.T) {
	type row struct {
		Text string `parquet:",plain"`
	}
	file := parquetOf(t, []row{{strings.Repeat("x", 1000)}}, parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1))
	var header format.PageHeader
	if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(strings.NewReader(file[4:]))).Decode(&header); err != nil {
		t.Fatal(err)
	}
	large, many := header, header
	large.UncompressedPageSize, many.DataPageHeader.V.NumValues = maxPageBytes+1, maxPageValues+1
	for _, header := range []format.PageHeader{large, many} {
		claim, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
		if err != nil {
			t.Fatal(err)
		}
		_, err = readText(file[:4]+string(claim)+file[4+len(claim):], Options{})
		wantFault(t, err, 1, "larger than the limit of 512 MiB")
	}
	_, err := readText(parquetOf(t, []row{{"x"}, {strings.Repeat("x", MaxRowBytes+1)}}, parquet.Compression(&parquet.Snappy)), Options{})
	wantFault(t, err, 2, "limit of 16 MiB")
}

// FuzzParquet checks that a changed file gives valid UTF-8 or an *Error.
func FuzzParquet(f *testing.F) {
	f.Add([]byte(written(f, "parquet", everyKind, randomRows(rand.New(rand.NewPCG(1, 2)), 4))))
	f.Fuzz(func(t *testing.T, file []byte) {
		r, err := openText(string(file), Options{})
		if err == nil {
			defer r.Close()
			for names := r.Names(); r.Line() < 100 && r.Next(); {
				for _, name := range names {
					if field := r.Field(name); !field.Missing() && !utf8.Valid(field.Bytes()) {
						t.Errorf("%q is not UTF-8", field.Bytes())
					}
				}
			}
			err = r.Err()
		}
		if _, ok := errors.AsType[*Error](err); err != nil && !ok {
			t.Errorf("not an *Error: %v", err)
		}
	})
}
