package c45_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/adloop/adloop/ctr/c45"
)

var attributes = []c45.Attribute{{Name: "device"}, {Name: "age", Numeric: true}}

func row(cells, label string, weight float64) c45.Row {
	return c45.Row{Cells: bytes.Split([]byte(cells), []byte(",")), Label: []byte(label), Weight: weight}
}

var rows = []c45.Row{
	row("phone,20", "click", 9), row("phone,25", "click", 7), row("phone,25", "none", 1),
	row("phone,50", "none", 8), row("desktop,22", "none", 10), row("desktop,61", "none", 5),
}

func Example() {
	table, batch := c45.NewTable(attributes), c45.NewBatch(attributes)
	for _, r := range rows {
		if err := batch.Add(r); err != nil {
			log.Fatal(err)
		}
	}
	if err := table.Append(batch); err != nil {
		log.Fatal(err)
	}
	tree, err := table.Grow(context.Background(), c45.Options{Prune: c45.Classic})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tree)

	p, err := tree.Predict(nil, row("phone,?", "", 0))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v: %.2f\n", tree.Classes(), p)
	// Output:
	// device = phone
	// |   age <= 25: click (17/1)
	// |   age > 25: none (8)
	// device = desktop: none (15)
	// [click none]: [0.64 0.36]
}

// partitions is a Counter. A real one would send the plan to other machines.
type partitions [][]c45.Row

func (p partitions) Count(_ context.Context, plan []byte, add func(c45.Key, int64) error) error {
	for _, rows := range p {
		mapper, err := c45.NewMapper(plan)
		for i := 0; i < len(rows) && err == nil; i++ {
			err = mapper.Add(rows[i])
		}
		if err == nil {
			err = mapper.Flush(add)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func ExampleGrow() {
	tree, err := c45.Grow(context.Background(), partitions{rows[:2], rows[2:]}, attributes, c45.Options{Prune: c45.None})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tree.Size())
	// Output: 3 5
}
