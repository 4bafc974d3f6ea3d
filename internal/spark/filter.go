package spark

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"time"
)

// A Mapper does one task of a Job. It may emit counts, which are summed by key across all tasks, and returns
// a result of its own. Spark may run a task twice, and both runs must emit the same sums. Spark also
// retries after an error, so a fault that would only recur belongs in the result.
type Mapper func(ctx context.Context, plan []byte, task int, emit func(key []byte, count int64) error) (result []byte, err error)

// Filter is the workers' side of a Job. args are those that follow Options.Command.
func Filter(ctx context.Context, args []string, in io.Reader, out io.Writer, mapper Mapper) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go stopWithParent(ctx, stop)
	lines := bufio.NewScanner(in)
	lines.Buffer(make([]byte, 1<<20), math.MaxInt32)
	switch {
	case len(args) == 3 && args[0] == "map":
		return runMap(ctx, args[1], args[2], lines, out, mapper)
	case len(args) == 1 && args[0] == "reduce":
		return runReduce(lines, out)
	}
	return fmt.Errorf("this command is for Spark to run, and not with %q", args)
}

// stopWithParent keeps a task from outliving an executor that is killed.
func stopWithParent(ctx context.Context, stop func()) {
	defer stop()
	for parent := os.Getppid(); os.Getppid() == parent && ctx.Err() == nil; {
		time.Sleep(time.Second)
	}
}

// runMap does the task that each line names.
func runMap(ctx context.Context, buckets, planFile string, lines *bufio.Scanner, out io.Writer, mapper Mapper) error {
	n, err := strconv.ParseUint(buckets, 10, 16)
	plan, readErr := os.ReadFile(planFile)
	if err := errors.Join(err, readErr); err != nil {
		return err
	}
	for lines.Scan() {
		task, err := strconv.ParseUint(lines.Text(), 10, 31)
		if err != nil {
			return err
		}
		counts := &packer{w: out, buckets: make([][]byte, n)}
		result, err := mapper(ctx, plan, int(task), counts.add)
		if err != nil {
			return err
		}
		if err := errors.Join(counts.flushAll(), piece{int(task), counts.checksum, result}.write(out, int(task))); err != nil {
			return err
		}
	}
	return lines.Err()
}

// runReduce sums counts by key, and passes results on.
func runReduce(lines *bufio.Scanner, out io.Writer) error {
	places, sums := map[string]int{}, []int64{}
	add := func(key []byte, count int64) error {
		if place, known := places[string(key)]; known {
			sums[place] += count
		} else {
			places[string(key)], sums = len(sums), append(sums, count)
		}
		return nil
	}
	for lines.Scan() {
		p, err := parsePiece(bytes.TrimPrefix(lines.Bytes(), []byte(pieceMark)))
		if err == nil && p.task == noTask {
			err = p.counts(add)
		} else if err == nil {
			err = p.write(out, 0)
		}
		if err != nil {
			return err
		}
	}
	counts := &packer{w: out, buckets: make([][]byte, 1)}
	for key, place := range places {
		if err := counts.add([]byte(key), sums[place]); err != nil {
			return err
		}
	}
	return errors.Join(lines.Err(), counts.flushAll())
}
