package c45_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/adloop/adloop/ctr/c45"
)

func tableOf(t testing.TB, attributes []c45.Attribute, rows []c45.Row) *c45.Table {
	t.Helper()
	table, batch := c45.NewTable(attributes), c45.NewBatch(attributes)
	for part := range slices.Chunk(rows, 700) {
		for _, r := range part {
			if err := batch.Add(r); err != nil {
				t.Fatal(err)
			}
		}
		if err := table.Append(batch); err != nil {
			t.Fatal(err)
		}
	}
	return table
}

func grow(t testing.TB, attributes []c45.Attribute, rows []c45.Row, o c45.Options) *c45.Tree {
	t.Helper()
	tree, err := tableOf(t, attributes, rows).Grow(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func marshal(t testing.TB, tree *c45.Tree) []byte {
	t.Helper()
	data, err := tree.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func predict(t testing.TB, tree *c45.Tree, r c45.Row) []float64 {
	t.Helper()
	p, err := tree.Predict(nil, r)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

var mixed = []c45.Attribute{{Name: "few"}, {Name: "many"}, {Name: "whole", Numeric: true}, {Name: "real", Numeric: true}, {Name: "noise"}}

// mixedRows have gaps, fractional weights, long and short values, and up to five classes.
func mixedRows(seed uint64, n int) (rows []c45.Row) {
	rng := rand.New(rand.NewPCG(seed, 0))
	classes, gaps := 2+rng.IntN(4), 0.1*float64(seed%3)
	for range n {
		few, many, whole, x := rng.IntN(3), int(rng.ExpFloat64()*8), rng.IntN(10), rng.NormFloat64()
		cells := []string{fmt.Sprint(few), fmt.Sprint(strings.Repeat("v", many%12), many), fmt.Sprint(whole), fmt.Sprint(x), fmt.Sprint(rng.IntN(4))}
		for i := range cells {
			if rng.Float64() < gaps {
				cells[i] = "?"
			}
		}
		class, weight := (few*(many%2)+whole/7+int(max(x, 0))+rng.IntN(9)/8)%classes, 1.0
		if seed%2 == 1 {
			weight = 3 * rng.Float64()
		}
		rows = append(rows, row(strings.Join(cells, ","), fmt.Sprint("c", class), weight))
	}
	return rows
}

func TestTheTreeDoesNotDependOnHowRowsAreDivided(t *testing.T) {
	for seed := range uint64(13) {
		for _, prune := range []c45.Pruning{c45.Smooth, c45.None} {
			o, rows := c45.Options{Prune: prune, MinRows: 4, Threads: 1}, mixedRows(seed, 1500)
			if seed == 12 { // so many that threads share a node
				o.MinRows, rows = 2000, mixedRows(seed, 40_000)
			}
			tree := grow(t, mixed, rows, o)
			if _, nodes := tree.Size(); nodes < 7 {
				t.Fatalf("seed %d, %v: only %d nodes", seed, prune, nodes)
			}
			rand.New(rand.NewPCG(seed, 1)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
			o.Threads = 3
			elsewhere, err := c45.Grow(t.Context(), partitions{rows[:7], nil, rows[7:900], rows[900:]}, mixed, o)
			if err != nil {
				t.Fatal(err)
			}
			if want := marshal(t, tree); !bytes.Equal(marshal(t, elsewhere), want) || !bytes.Equal(marshal(t, grow(t, mixed, rows, o)), want) {
				t.Errorf("seed %d, %v: the trees differ", seed, prune)
			}
		}
	}
}

func TestAWeightCountsAsThatManyRows(t *testing.T) {
	weighted, repeated := mixedRows(2, 600), []c45.Row{}
	for i := range weighted {
		repeated = append(repeated, slices.Repeat(weighted[i:i+1], i%4)...)
		weighted[i].Weight = float64(i % 4)
	}
	for _, prune := range []c45.Pruning{c45.Smooth, c45.Classic, c45.None} {
		if got, want := grow(t, mixed, weighted, c45.Options{Prune: prune}), grow(t, mixed, repeated, c45.Options{Prune: prune}); got.String() != want.String() {
			t.Errorf("%v: got\n%v\nwant\n%v", prune, got, want)
		}
	}
}

func TestSmoothScalesWeightsThatAddUpToOne(t *testing.T) {
	rows := mixedRows(0, 4096)
	want := grow(t, mixed, rows, c45.Options{}).String()
	for i := range rows {
		rows[i].Weight = 1.0 / 4096
	}
	if got := grow(t, mixed, rows, c45.Options{}).String(); got != want {
		t.Errorf("got\n%v\nwant\n%v", got, want)
	}
}

func TestEveryTreeIsSound(t *testing.T) {
	for seed := range uint64(18) {
		tree := grow(t, mixed, mixedRows(seed, 800), c45.Options{Prune: c45.Pruning(seed / 6), MinRows: 3})
		nodes := 0
		var check func(s c45.Segment, used []string)
		check = func(s c45.Segment, used []string) {
			nodes++
			left := s.Rows
			for _, b := range s.Branches() {
				name := b.Condition.Attribute
				if slices.Contains(used, name) && name != "whole" && name != "real" {
					t.Errorf("seed %d: %s is tested again below %v", seed, name, used)
				}
				left -= b.Rows
				check(b, append(used, name))
			}
			if len(s.Branches()) > 0 && math.Abs(left) > 1e-6 {
				t.Errorf("seed %d: the branches of %v miss %v rows", seed, s.Condition, left)
			}
		}
		if check(tree.Root(), nil); nodes != second(tree.Size()) {
			t.Errorf("seed %d: found %d of %d nodes", seed, nodes, second(tree.Size()))
		}
		loaded := &c45.Tree{}
		if err := loaded.UnmarshalBinary(marshal(t, tree)); err != nil {
			t.Fatal(err)
		}
		for _, r := range append(mixedRows(seed+100, 100), row("new,new,1e300,-1e300,new", "", 0), row(",,,,", "", 0)) {
			p, total := predict(t, tree, r), 0.0
			for _, share := range p {
				total += share
			}
			if math.Abs(total-1) > 1e-6 || !slices.Equal(p, predict(t, loaded, r)) {
				t.Fatalf("seed %d, %s: got %v, and %v once loaded", seed, r.Cells, p, predict(t, loaded, r))
			}
		}
	}
}

func second(_, b int) int { return b }

// clickLog has a click rate of about rate, which differs by site and ad. It also returns each row's true rate.
func clickLog(seed uint64, n int, rate float64) (attributes []c45.Attribute, rows []c45.Row, truth []float64) {
	rng := rand.New(rand.NewPCG(seed, 0))
	for range n {
		site, ad := int(rng.ExpFloat64()*10), rng.IntN(12)
		p, label := rate*[]float64{0.4, 1, 1.6}[site%3]*[]float64{0.5, 1.5}[ad%2], "0"
		if rng.Float64() < p {
			label = "1"
		}
		rows, truth = append(rows, row(fmt.Sprintf("%d,%d,%d,%v", rng.IntN(n/3), site, ad, rng.Float64()), label, 1)), append(truth, p)
	}
	return []c45.Attribute{{Name: "user"}, {Name: "site"}, {Name: "ad"}, {Name: "noise", Numeric: true}}, rows, truth
}

func TestSmoothComesCloseToTheTrueRates(t *testing.T) {
	for rate, n := range map[float64]int{0.2: 20_000, 0.01: 200_000} {
		attributes, rows, truth := clickLog(1, n+2000, rate)
		tree := grow(t, attributes, rows[:n], c45.Options{})
		var missed, constant float64
		for i := n; i < len(rows); i++ {
			missed += math.Pow(predict(t, tree, rows[i])[1]-truth[i], 2)
			constant += math.Pow(tree.Root().Probabilities[1]-truth[i], 2)
		}
		if importance := tree.Importance(); missed > 0.2*constant || importance[1]+importance[2] < 0.9 {
			t.Errorf("at a rate of %v the squared error is %.2f of the constant's, and the importances are %.2f", rate, missed/constant, importance)
		}
	}
}

func TestSmoothLearnsFromAValueBeingMissing(t *testing.T) {
	rows := []c45.Row{row("7", "0", 900), row("7", "1", 100), row("?", "0", 500), row("?", "1", 500)}
	for _, numeric := range []bool{false, true} {
		tree := grow(t, []c45.Attribute{{Name: "x", Numeric: numeric}}, rows, c45.Options{})
		for cell, want := range map[string]float64{"7": 0.1, "": 0.5, "8": 0.3} {
			if got := predict(t, tree, row(cell, "", 0))[1]; math.Abs(got-want) > 0.01 {
				t.Errorf("numeric %v, %q: got %v, want %v", numeric, cell, got, want)
			}
		}
	}
}

func TestSmoothJudgesANewValueByTheRowsOthers(t *testing.T) {
	var rows []c45.Row
	for cells, clicks := range map[string]float64{"a,good": 6000, "a,bad": 4000, "b,good": 1200, "b,bad": 800} {
		rows = append(rows, row(cells, "1", clicks), row(cells, "0", 10_000-clicks))
	}
	tree := grow(t, []c45.Attribute{{Name: "campaign"}, {Name: "site"}}, rows, c45.Options{})
	for cells, want := range map[string]float64{"new,good": 0.36, "new,bad": 0.24, "new,new": 0.3} {
		if got := predict(t, tree, row(cells, "", 0))[1]; math.Abs(got-want) > 0.005 {
			t.Errorf("%s: got %v, want %v", cells, got, want)
		}
	}
}

func TestGrowthStopsAtMaxDepth(t *testing.T) {
	var rows []c45.Row
	for i := range c45.MaxDepth + 50 {
		rows = append(rows, row(fmt.Sprint(i), fmt.Sprint(i%2), 1000))
	}
	tree := grow(t, []c45.Attribute{{Name: "x", Numeric: true}}, rows, c45.Options{Prune: c45.None})
	depth := 0
	for line := range strings.Lines(tree.String()) {
		depth = max(depth, 1+strings.Count(line, "|"))
	}
	if err := new(c45.Tree).UnmarshalBinary(marshal(t, tree)); err != nil || depth != c45.MaxDepth-1 { // the last test saves no error, and is collapsed
		t.Errorf("the depth is %d: %v", depth, err)
	}
}

func TestBadRowsAreRefusedAndLeaveNoTrace(t *testing.T) {
	table, batch := c45.NewTable(attributes), c45.NewBatch(attributes)
	for want, r := range map[string]c45.Row{
		"1 cells": row("a", "x", 1), `age "old" is not`: row("a,old", "x", 1), `age "inf" is not`: row("a,inf", "x", 1),
		"label is missing": row("a,1", "?", 1), "weight is -1": row("a,1", "x", -1), "weight is NaN": row("a,1", "x", math.NaN()), "weight is 1e+13": row("a,1", "x", 1e13),
	} {
		if err := batch.Add(r); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := table.Grow(t.Context(), c45.Options{}); !errors.Is(err, c45.ErrNoRows) {
		t.Errorf("got %v", err)
	}
	for _, r := range rows {
		if err := batch.Add(r); err != nil {
			t.Fatal(err)
		}
	}
	appendErr := table.Append(batch)
	tree, err := table.Grow(t.Context(), c45.Options{Prune: c45.None})
	if err != nil || appendErr != nil || !bytes.Equal(marshal(t, tree), marshal(t, grow(t, attributes, rows, c45.Options{Prune: c45.None}))) {
		t.Errorf("got %v, %v and\n%v", appendErr, err, tree)
	}
}

type counterFunc func(plan []byte, add func(c45.Key, int64) error) error

func (f counterFunc) Count(_ context.Context, plan []byte, add func(c45.Key, int64) error) error {
	return f(plan, add)
}

func TestAFaultyCounterIsNoticed(t *testing.T) {
	rows := mixedRows(1, 500)
	for want, spoil := range map[string]counterFunc{
		"rows were lost": func(plan []byte, add func(c45.Key, int64) error) error {
			return partitions{rows[:490]}.Count(t.Context(), plan, add)
		},
		"which no mapper": func(_ []byte, add func(c45.Key, int64) error) error { return add(c45.Key{Node: 999, Value: "2"}, 1) },
		"was not there in the first pass": func(plan []byte, add func(c45.Key, int64) error) error {
			return partitions{{row(",,,,", "new", 1)}}.Count(t.Context(), plan, add)
		},
	} {
		pass := 0
		_, err := c45.Grow(t.Context(), counterFunc(func(plan []byte, add func(c45.Key, int64) error) error {
			if pass++; pass == 3 {
				return spoil(plan, add)
			}
			return partitions{rows}.Count(t.Context(), plan, add)
		}), mixed, c45.Options{Prune: c45.None})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestGrowingEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := tableOf(t, mixed, mixedRows(0, 500)).Grow(ctx, c45.Options{Prune: c45.Classic, Progress: func(float64) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkGrow(b *testing.B) {
	attributes, rows, _ := clickLog(1, 500_000, 0.17)
	table := tableOf(b, attributes, rows)
	for b.Loop() {
		if _, err := table.Grow(b.Context(), c45.Options{}); err != nil {
			b.Fatal(err)
		}
	}
}

func TestGrowAndEmptyGivesTheSameTree(t *testing.T) {
	rows := mixedRows(1, 500)
	table := tableOf(t, mixed, rows)
	tree, err := table.GrowAndEmpty(t.Context(), c45.Options{Prune: c45.Classic})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(marshal(t, tree), marshal(t, grow(t, mixed, rows, c45.Options{Prune: c45.Classic}))) || len(table.Classes()) > 0 {
		t.Errorf("got the tree %v, and the table still has the classes %q", tree, table.Classes())
	}
}
