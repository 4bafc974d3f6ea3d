// Command all times every command, route and public package of adloop beside a peer, at three sizes, and
// rewrites the table in docs/benchmarks.md. Run it from the project's root, on Linux with GNU time:
//
//	go run ./bench/all -peers /var/tmp/peers
//	go run ./bench/all -peers /var/tmp/peers -cases '^ctr|backup' -sizes usual -doc ''
//
// A partial run replaces only the cells that it measured.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

var (
	peers     = flag.String("peers", "", "the `folder` of the peers, which micromamba fills if it is new (default those on the PATH)")
	cases     = flag.String("cases", "", "run only the cases whose names match this `regexp`")
	skip      = flag.String("skip", "^$", "leave out the cases whose names match this `regexp`")
	sizeNames = flag.String("sizes", "small,usual,large", "the sizes to run")
	peerSizes = flag.String("peer-sizes", "usual", "the sizes at which the peers run too; the table has only the usual one")
	seed      = flag.Uint64("seed", 0, "the seed of the inputs (default a fresh one)")
	rounds    = flag.Int("rounds", 0, "take the median of this many runs (default up to three, within a second)")
	limit     = flag.Duration("limit", 14*time.Minute, "start no case after this long, and name those left out")
	doc       = flag.String("doc", "docs/benchmarks.md", "the `file` whose table is rewritten; if empty, none is")
	keep      = flag.String("keep", "", "keep the programs and inputs in this `folder`, for a profile or another run with the same -seed")
	list      = flag.Bool("list", false, "print the names of the cases, and run none")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	chosen, chosenErr := choose(*cases, *skip)
	ourSizes, oursErr := parseSizes(*sizeNames)
	theirSizes, theirsErr := parseSizes(*peerSizes)
	if err := cmp.Or(chosenErr, oursErr, theirsErr); err != nil {
		return err
	} else if *list {
		for _, b := range chosen {
			fmt.Println(b.name)
		}
		return nil
	}
	began := time.Now()
	*seed = cmp.Or(*seed, 1+rand.Uint64N(999_999))
	fmt.Println("seed", *seed)
	l, err := openLab(ctx, *peers, *keep)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.close()) }()

	var results []result
	for _, s := range ourSizes {
		w := newWorld(ctx, l, s, *seed)
		for _, b := range chosen {
			if b.usualOnly && s != usual || ctx.Err() != nil {
				continue
			} else if time.Since(began) > *limit {
				err = errors.Join(err, fmt.Errorf("%s (%s): not run, for lack of time", b.name, s))
				continue
			}
			started := time.Now()
			r := w.measure(b, slices.Contains(theirSizes, s))
			fmt.Printf("%4.0f s  %s\n", time.Since(started).Seconds(), r)
			results = append(results, r)
		}
		err = errors.Join(err, w.close())
	}
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	printGaps(os.Stdout, results)
	fmt.Printf("\nseed %d took %s\n", *seed, time.Since(began).Round(time.Second))
	for _, r := range results {
		err = errors.Join(err, r.failure())
	}
	if *doc == "" {
		return err
	}
	return errors.Join(err, rewriteTable(*doc, results, *seed))
}

func choose(pattern, except string) ([]*benchmark, error) {
	wanted, wantedErr := regexp.Compile(pattern)
	skipped, skippedErr := regexp.Compile(except)
	if err := cmp.Or(wantedErr, skippedErr); err != nil {
		return nil, err
	}
	chosen := slices.DeleteFunc(everyBenchmark(), func(b *benchmark) bool { return !wanted.MatchString(b.name) || skipped.MatchString(b.name) })
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no case matches %q; -list prints them", pattern)
	}
	return chosen, nil
}

func parseSizes(names string) (parsed []size, err error) {
	for name := range strings.FieldsFuncSeq(names, func(r rune) bool { return r == ',' }) {
		i := slices.Index(sizes[:], name)
		if i < 0 {
			return nil, fmt.Errorf("the size %q is none of %s", name, strings.Join(sizes[:], ", "))
		}
		parsed = append(parsed, size(i))
	}
	return parsed, nil
}
