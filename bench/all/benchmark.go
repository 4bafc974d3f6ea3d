package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
)

// A size is a tenth of the usual input, the usual one, or ten times that.
type size int

const (
	small size = iota
	usual
	large
)

var sizes = [...]string{"small", "usual", "large"}

func (s size) String() string { return sizes[s] }

// of scales a usual count.
func (s size) of(count int) int { return count * [...]int{1, 10, 100}[s] / 10 }

// A benchmark is one row of the table.
type benchmark struct {
	name      string // begins with the command, route or package that it times
	input     string // what the usual size is
	run       runner
	want      []check
	peers     []peer
	quality   string // a figure of ours and the peers' that is shown beside their times
	usualOnly bool
}

// A peer does the same job or, as a floor, only a part of it that no tool could do without.
type peer struct {
	name  string
	floor bool
	run   runner
	want  []check
}

func rival(name string, run runner, want ...check) peer { return peer{name, false, run, want} }
func floor(name string, run runner, want ...check) peer { return peer{name, true, run, want} }

func timed(name, input string, run runner, want ...check) *benchmark {
	return &benchmark{name: name, input: input, run: run, want: want}
}

func (b *benchmark) beside(peers ...peer) *benchmark  { b.peers = peers; return b }
func (b *benchmark) showing(figure string) *benchmark { b.quality = figure; return b }
func (b *benchmark) atUsualSize() *benchmark          { b.usualOnly = true; return b }

type section struct {
	title      string
	benchmarks []*benchmark
}

func sections() []section {
	return []section{
		{"Commands on files", slices.Concat(evaluating(), simulating(), predicting(), attributing(), screening())},
		{"Commands on a database", slices.Concat(importing(), exporting(), analysing(), learning(), keeping(), onPostgres())},
		{"Start-up and short commands", starting()},
		{"Routes, for each request", slices.Concat(readersRoutes(), staffRoutes())},
		{"Go packages", packages()},
	}
}

func everyBenchmark() (all []*benchmark) {
	for _, s := range sections() {
		all = append(all, s.benchmarks...)
	}
	return all
}

// A runner does the work once, and measures it.
type runner func(*trial) (outcome, error)

// A trial is one run, in an empty folder of its own.
type trial struct {
	*world
	dir    string
	ours   outcome           // what adloop did, in a peer's trial
	copies map[string]string // of the inputs that it changes
}

type cost struct {
	cpu, wall time.Duration
	peakBytes int
}

// An outcome is what a run cost and produced.
type outcome struct {
	cost
	printed []byte
	traffic traffic // of a route
	err     error
}

// A result is a benchmark at one size.
type result struct {
	*benchmark
	size   size
	ours   outcome
	theirs []outcome // one for each peer, or none
}

func (r result) failure() error {
	err := r.ours.err
	for i, theirs := range r.theirs {
		if theirs.err != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", r.peers[i].name, theirs.err))
		}
	}
	if err != nil {
		return fmt.Errorf("%s (%s): %w", r.name, r.size, err)
	}
	return nil
}

func (w *world) measure(b *benchmark, withPeers bool) result {
	r := result{benchmark: b, size: w.size, ours: w.median(b.run, b.want, outcome{})}
	if withPeers && r.ours.err == nil {
		for _, p := range b.peers {
			r.theirs = append(r.theirs, w.median(p.run, p.want, r.ours))
		}
	}
	return r
}

// median returns the run with the median CPU time, or the first that failed.
func (w *world) median(run runner, want []check, ours outcome) outcome {
	var runs []outcome
	for more := true; more; {
		began, making := time.Now(), w.making
		o, err := w.try(run, want, ours)
		if err != nil {
			return outcome{err: err}
		}
		runs = append(runs, o)
		quick := time.Since(began)-(w.making-making) < time.Second/3
		more = len(runs) < *rounds || *rounds == 0 && (len(runs) == 1 && quick || len(runs) == 2)
	}
	slices.SortFunc(runs, func(a, b outcome) int { return cmp.Compare(a.cpu, b.cpu) })
	return runs[len(runs)/2]
}

func (w *world) try(run runner, want []check, ours outcome) (o outcome, err error) {
	t := &trial{world: w, ours: ours, copies: map[string]string{}}
	if t.dir, err = os.MkdirTemp(w.scratch, "trial"); err != nil {
		return o, err
	}
	defer func() { err = errors.Join(err, t.discardCopies(), os.RemoveAll(t.dir)) }()
	o, err = run(t)
	for _, holds := range want {
		if err == nil {
			err = holds(t, o)
		}
	}
	return o, err
}
