package spark

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// A Job is one round of map and reduce.
type Job struct {
	Plan  []byte // for every task's Mapper
	Tasks int
	// Sum is given each key with the sum of its counts, in any order. If it is nil, tasks must emit nothing.
	Sum func(key []byte, count int64) error
	// Progress, if set, is called now and then with the share that is done.
	Progress func(share float64)
}

// mostReducers bounds the pieces into which each task cuts its counts.
const mostReducers = 200

// Run returns each task's result, once it has checked that Sum was given just what the tasks emitted.
// After an error, the session is fit only to be closed.
func (s *Session) Run(ctx context.Context, job Job) (results [][]byte, err error) {
	s.jobs++
	plan := fmt.Sprintf("%s-%d", s.binary, s.jobs)
	// The file must stay, since an executor that starts later fetches all that were ever added.
	if err := os.WriteFile(filepath.Join(s.dir, plan), job.Plan, 0o600); err != nil {
		return nil, err
	}
	reducers := 0
	if job.Sum != nil {
		reducers = min(job.Tasks, mostReducers)
	}
	s.log.reset()
	s.broken = true
	s.send(fmt.Sprintf("ADD FILE '%s'", plan), s.query(plan, job.Tasks, reducers), "SET "+endSetting)
	got := &harvest{results: make([][]byte, job.Tasks), sum: job.Sum}
	err = s.await(ctx, got.add, func() {
		if job.Progress != nil {
			job.Progress(min(float64(s.log.finished)/float64(job.Tasks+reducers), 1))
		}
	})
	if err != nil {
		return nil, err
	}
	// spark-sql carries on after a failed statement, so only the results show success.
	if s.broken = false; slices.ContainsFunc(got.results, func(result []byte) bool { return result == nil }) {
		return nil, ad.Errorf(ad.Unavailable, "a Spark job failed%s", s.log.cause())
	} else if got.balance != 0 {
		return nil, errors.New("the sums that Spark returned are not those of its tasks")
	}
	return got.results, nil
}

// query returns a statement whose rows are the tasks' results and the reducers' sums.
func (s *Session) query(plan string, tasks, reducers int) string {
	// ADD FILE puts a file in the task's folder, or in a subfolder of any name.
	shipped := func(name string) string {
		return fmt.Sprintf(`"$(find "$PWD" -maxdepth 2 -name %s | head -n 1)"`, name)
	}
	transform := func(input, args, from string) string {
		const format = `ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t'`
		return fmt.Sprintf("SELECT TRANSFORM(%s) %s USING 'exec -a adloop %s %s %s' AS (bucket INT, piece STRING) %[2]s FROM %[6]s",
			input, format, shipped(s.binary), s.options.Command, args, from)
	}
	// Spark hashes buckets to reducers, so it takes several for each to spread them evenly.
	query := transform("id", fmt.Sprintf("map %d %s", 4*reducers, shipped(plan)), fmt.Sprintf("range(0, %d, 1, %[1]d)", tasks))
	if reducers > 0 {
		query = transform("piece", "reduce", fmt.Sprintf("(SELECT /*+ REPARTITION(%d, bucket) */ piece FROM (%s))", reducers, query))
	}
	return query
}

// endSetting is asked for after each job. The answer needs no worker, and unlike the statement's echo it has a tab.
const endSetting = "adloop.end"

// await passes on the pieces that spark-sql prints, until it has answered for endSetting.
func (s *Session) await(ctx context.Context, add func(piece []byte) error, tick func()) error {
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for lastActive := time.Now(); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case line, open := <-s.lines:
			if !open {
				return ad.Errorf(ad.Unavailable, "spark-sql ended early%s", s.log.cause())
			} else if _, piece, found := bytes.Cut(line, []byte(pieceMark)); found {
				if err := add(piece); err != nil {
					return err
				}
			} else if bytes.Contains(line, []byte(endSetting+"\t")) {
				s.log.catchUp()
				return nil
			}
			lastActive = time.Now()
		case now := <-ticker.C:
			if s.log.catchUp() {
				lastActive = now
			} else if now.Sub(lastActive) > s.options.Patience {
				return ad.Errorf(ad.Unavailable, "Spark has run no task for %v: check that %s has workers with free cores and memory, and that they can reach this machine; "+
					"--spark-timeout sets the wait%s", s.options.Patience, s.options.Master, s.log.cause())
			}
			tick()
		}
	}
}

// A harvest gathers what a job returns.
type harvest struct {
	results [][]byte
	sum     func(key []byte, count int64) error
	balance uint64 // the tasks' checksums, less that of the sums so far
}

func (h *harvest) add(text []byte) error {
	p, err := parsePiece(text)
	switch {
	case err != nil:
		return err
	case p.task == noTask && h.sum != nil:
		return p.counts(func(key []byte, count int64) error {
			h.balance -= checksum(key, count)
			return h.sum(key, count)
		})
	case p.task < 0 || p.task >= len(h.results) || h.results[p.task] != nil:
		return fmt.Errorf("task %d of a Spark job answered twice, or was never started", p.task)
	}
	h.results[p.task], h.balance = p.body, h.balance+p.checksum
	return nil
}
