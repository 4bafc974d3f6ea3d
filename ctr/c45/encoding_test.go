package c45_test

import (
	"bytes"
	"encoding/hex"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/adloop/adloop/ctr/c45"
	"github.com/adloop/adloop/internal/artifact"
)

// Format 1, written out by hand: unpruned, a numeric attribute x with the value 2, and the classes a and b.
const (
	head  = "010200" + "01017801" + "0140" + "0201610162"
	even  = "4040" // 2 rows of each class
	split = even + "01" + "0002"
)

func fromHex(t testing.TB, text string) []byte {
	t.Helper()
	data, err := hex.DecodeString(text)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestFormatOneStaysReadable(t *testing.T) {
	const quarter, threeQuarters = "0000803e", "0000403f"
	for text, want := range map[string][]float64{
		head + "00" + even + "020002" + "02400000" + "03004000":                                                             {0, 1},
		"0100" + head[4:] + "00" + even + quarter + threeQuarters + "010002" + "03" + even + threeQuarters + quarter + "00": {0.75, 0.25},
	} {
		var tree c45.Tree
		if err := tree.UnmarshalBinary(fromHex(t, text)); err != nil {
			t.Fatal(err)
		}
		if got := predict(t, &tree, row("3", "", 0)); !slices.Equal(got, want) || hex.EncodeToString(artifact.Payload(marshal(t, &tree))) != text {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}

func TestTooDeepATreeIsRefused(t *testing.T) {
	for depth, refused := range map[int]bool{c45.MaxDepth: false, c45.MaxDepth + 1: true, 1_000_000: true} {
		err := new(c45.Tree).UnmarshalBinary(fromHex(t, head+strings.Repeat("02"+split, depth)+"02"+even+"00"))
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "deeper than the limit of 1000") {
			t.Errorf("depth %d: got %v", depth, err)
		}
	}
}

func TestEveryCutOfATreeIsRefused(t *testing.T) {
	data := marshal(t, grow(t, mixed, mixedRows(1, 200), c45.Options{MinRows: 5}))
	for size := range data {
		if new(c45.Tree).UnmarshalBinary(data[:size]) == nil {
			t.Fatalf("%d of %d bytes were accepted", size, len(data))
		}
	}
}

func rowFor(attributes []c45.Attribute, cell string) c45.Row {
	return c45.Row{Cells: slices.Repeat([][]byte{[]byte(cell)}, len(attributes)), Label: []byte("c0"), Weight: 1}
}

func FuzzUnmarshalBinary(f *testing.F) {
	for prune := range c45.Pruning(3) {
		f.Add(artifact.Payload(marshal(f, grow(f, mixed[:3], narrow(mixedRows(1, 120)), c45.Options{Prune: prune, MinRows: 4}))))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var tree, again c45.Tree
		if tree.UnmarshalBinary(data) != nil {
			return
		}
		if err := again.UnmarshalBinary(marshal(t, &tree)); err != nil || !bytes.Equal(marshal(t, &again), marshal(t, &tree)) || again.String() != tree.String() {
			t.Fatalf("it does not survive saving: %v", err)
		}
		for _, cell := range []string{"", "1", "99"} {
			for _, p := range slices.Concat(predict(t, &tree, rowFor(tree.Attributes(), cell)), tree.Importance()) {
				if math.IsNaN(p) || p < 0 || p > 1+1e-6 {
					t.Fatalf("got %v", p)
				}
			}
		}
	})
}

func narrow(rows []c45.Row) []c45.Row {
	for i := range rows {
		rows[i].Cells = rows[i].Cells[:3]
	}
	return rows
}

func FuzzNewMapper(f *testing.F) {
	rows := narrow(mixedRows(1, 120))
	_, err := c45.Grow(f.Context(), counterFunc(func(plan []byte, add func(c45.Key, int64) error) error {
		f.Add(plan)
		return partitions{rows}.Count(f.Context(), plan, add)
	}), mixed[:3], c45.Options{Prune: c45.None})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, plan []byte) {
		mapper, err := c45.NewMapper(plan)
		if err != nil {
			return
		}
		for _, cell := range []string{"", "1", "99"} {
			if err := mapper.Add(rowFor(mapper.Attributes(), cell)); err != nil {
				t.Fatal(err)
			}
		}
		_ = mapper.Flush(func(k c45.Key, _ int64) error { // it may not know the label
			if k.Value == "" || strings.Trim(k.Value, "0123456789abcdef") != "" {
				t.Fatalf("got the key %+v", k)
			}
			return nil
		})
	})
}
