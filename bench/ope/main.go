// Command ope measures package ope on simulated logs whose truth is known.
//
//	go run ./bench/ope [-runs N] [-seed N] clicks|values|models|thompson|greedy|null|bet...
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"text/tabwriter"
)

// A study writes a table, each row of which comes from some runs.
type study func(out io.Writer, runs int, rng *rand.Rand)

var studies = map[string]study{
	"clicks": coverageOf(clickCells), "values": coverageOf(valueCells), "models": coverageOf(modelCells),
	"thompson": coverageOf(thompsonCells), "greedy": coverageOf(greedyCells), "null": coverageOf(nullCells), "bet": betStudy,
}

func main() {
	runs := flag.Int("runs", 2000, "simulated logs for each row of a table")
	seed := flag.Uint64("seed", 1, "seed of the random numbers")
	flag.Parse()
	if flag.NArg() == 0 || *runs < 1 {
		log.Fatal("usage: ope [-runs N] [-seed N] clicks|values|models|thompson|greedy|null|bet...")
	}
	for _, name := range flag.Args() {
		run, known := studies[name]
		if !known {
			log.Fatalf("there is no study %q", name)
		}
		fmt.Printf("\n%s, %d runs\n", name, *runs)
		out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		run(out, *runs, rand.New(rand.NewPCG(*seed, 0)))
		must(out.Flush())
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
