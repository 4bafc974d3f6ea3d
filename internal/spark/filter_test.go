package spark

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

type emitted struct {
	key   string
	count int64
}

// mapAndReduce does Spark's part of a job, and returns the pieces that the driver would get.
func mapAndReduce(t rapid.TB, plan string, tasks [][]emitted) (pieces []string) {
	filter := func(input string, args ...string) []string {
		var out bytes.Buffer
		err := Filter(context.Background(), args, strings.NewReader(input), &out, func(_ context.Context, _ []byte, task int, emit func([]byte, int64) error) ([]byte, error) {
			for _, e := range tasks[task] {
				if err := emit([]byte(e.key), e.count); err != nil {
					return nil, err
				}
			}
			return bytes.Repeat([]byte("\t\n"), task), nil
		})
		if err != nil {
			t.Fatal(err)
		}
		return slices.Collect(strings.Lines(out.String()))
	}
	buckets := map[string]string{}
	for task := range tasks {
		for _, row := range filter(fmt.Sprintln(task), "map", "3", plan) {
			bucket, piece, _ := strings.Cut(row, "\t")
			buckets[bucket] += piece
		}
	}
	for _, bucket := range slices.Sorted(maps.Keys(buckets)) {
		for _, row := range filter(buckets[bucket], "reduce") {
			_, piece, _ := strings.Cut(row, pieceMark)
			pieces = append(pieces, piece)
		}
	}
	return pieces
}

func TestEveryKeyIsSummedOnceAndALostOrRepeatedPieceShows(t *testing.T) {
	plan := filepath.Join(t.TempDir(), "plan")
	if err := os.WriteFile(plan, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	counts := rapid.Custom(func(t *rapid.T) emitted {
		keys := rapid.OneOf(rapid.SampledFrom([]string{"", "\t", "a\nb", `\N`, "\xff\x01"}), rapid.String())
		return emitted{keys.Draw(t, "key"), rapid.Int64Range(1, 1<<50).Draw(t, "count")}
	})
	rapid.Check(t, func(t *rapid.T) {
		tasks := rapid.SliceOfN(rapid.SliceOfN(counts, 0, 30), 1, 5).Draw(t, "tasks")
		want := map[string]int64{}
		for _, e := range slices.Concat(tasks...) {
			want[e.key] += e.count
		}
		gather := func(pieces []string) (sums map[string]int64, whole bool) {
			sums = map[string]int64{}
			h := &harvest{results: make([][]byte, len(tasks)), sum: func(key []byte, count int64) error { sums[string(key)] = count; return nil }}
			for _, piece := range pieces {
				if h.add([]byte(piece)) != nil {
					return nil, false
				}
			}
			for task, result := range h.results {
				if result == nil || string(result) != strings.Repeat("\t\n", task) {
					return nil, false
				}
			}
			return sums, h.balance == 0
		}
		pieces := mapAndReduce(t, plan, tasks)
		if got, whole := gather(pieces); !whole || !maps.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		i := rapid.IntRange(0, len(pieces)-1).Draw(t, "piece")
		others := slices.Delete(slices.Clone(pieces), i, i+1)
		for fault, spoiled := range map[string][]string{
			"lost": others, "repeated": append(pieces, pieces[i]), "cut": slices.Concat(others, []string{pieces[i][:len(pieces[i])-5]}),
		} {
			if _, whole := gather(spoiled); whole {
				t.Fatalf("a %s piece went unnoticed", fault)
			}
		}
	})
}

func FuzzCounts(f *testing.F) {
	f.Add([]byte("\x02\x01a\x04\x00"))
	f.Fuzz(func(t *testing.T, body []byte) {
		_, _ = parsePiece(body)
		size := 0
		if err := (piece{body: body}).counts(func(key []byte, _ int64) error { size += 2 + len(key); return nil }); err == nil && size > len(body) {
			t.Errorf("%d bytes gave counts of %d", len(body), size)
		}
	})
}
