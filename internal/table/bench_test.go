package table

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
)

var touchHeadings = []Heading{{"user", Text}, {"time", Timestamp}, {"channel", Text}, {"clicks", Integer}, {"value", Real}}

func touches() (rows [][]any) {
	rng := rand.New(rand.NewPCG(1, 1))
	channels := []string{"Email", "Paid search", "Social", "Display, video"}
	for i := range 200_000 {
		rows = append(rows, []any{
			fmt.Sprint("u", rng.IntN(1e6)), time.Unix(1773502200+int64(i), 0), channels[rng.IntN(4)], rng.Int64N(500), float64(rng.IntN(1e5)) / 100,
		})
	}
	return rows
}

// BenchmarkRead parses every cell to its type, here and with the standard library.
func BenchmarkRead(b *testing.B) {
	rows := touches()
	run := func(name, format string, read func(file string) error) {
		b.Run(name, func(b *testing.B) {
			file := written(b, format, touchHeadings, rows)
			b.SetBytes(int64(len(file)))
			for b.Loop() {
				if err := read(file); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N*len(rows))/b.Elapsed().Seconds(), "rows/s")
		})
	}
	for _, format := range formats {
		run(format, format, readTouches)
	}
	run("encoding-csv", "csv", readTouchesWithEncodingCSV)
	run("encoding-json", "jsonl", readTouchesWithEncodingJSON)
}

func readTouches(file string) error {
	r, err := openText(file, required("user", "time", "channel", "clicks", "value"))
	if err != nil {
		return err
	}
	defer r.Close()
	user, at, channel, clicks, value := r.Field("user"), r.Field("time"), r.Field("channel"), r.Field("clicks"), r.Field("value")
	for r.Next() {
		_, _, _, _, _ = user.String(), at.Time(), channel.String(), clicks.Int(), value.Float()
	}
	return r.Err()
}

func readTouchesWithEncodingCSV(file string) error {
	_, body, _ := strings.Cut(file, "\n")
	r := csv.NewReader(strings.NewReader(body))
	r.ReuseRecord = true
	for {
		row, err := r.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		_, timeErr := time.Parse(time.RFC3339, row[1])
		_, intErr := strconv.ParseInt(row[3], 10, 64)
		_, floatErr := strconv.ParseFloat(row[4], 64)
		if err := errors.Join(timeErr, intErr, floatErr); err != nil {
			return err
		}
	}
}

func readTouchesWithEncodingJSON(file string) (err error) {
	var row struct {
		User, Channel string
		Time          time.Time
		Clicks        int64
		Value         float64
	}
	for r := json.NewDecoder(strings.NewReader(file)); err == nil && r.More(); {
		err = r.Decode(&row)
	}
	return err
}

func BenchmarkWrite(b *testing.B) {
	rows := touches()
	for _, format := range formats {
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				writeRows(b, io.Discard, format, touchHeadings, rows)
			}
			b.ReportMetric(float64(b.N*len(rows))/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
