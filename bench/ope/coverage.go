package main

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/adloop/adloop/internal/stats"
	"github.com/adloop/adloop/ope"
)

// A cell is a kind of log.
type cell struct {
	name string
	rows int
	draw func(*rand.Rand, *sample)
}

// A sample is one simulated log with its truth.
type sample struct {
	ope.Accumulator
	target, logging float64 // the policies' true values
	sum, squares    float64 // of weight × reward, for the normal interval
}

func (s *sample) add(row ope.Row, count int64) {
	must(s.AddMany(row, count))
	term := row.Weight() * row.Reward
	s.sum, s.squares = s.sum+float64(count)*term, s.squares+float64(count)*term*term
}

var covered = []string{"headline", "lift", "ips", "snips", "dr", "sndr"}

// A score holds shares of the runs.
type score struct {
	coverage [6]float64 // in the order of covered
	verdicts map[ope.Verdict]float64
	width    float64 // the headline's median width over that of the normal interval of IPS
}

func (c cell) score(runs int, rng *rand.Rand) score {
	s := score{verdicts: map[ope.Verdict]float64{}}
	var widths, normalWidths []float64
	for range runs {
		var log sample
		c.draw(rng, &log)
		r := log.Result()
		for i, name := range covered {
			interval, truth := r.Estimates[ope.Estimator(name)].Interval, log.target
			switch name {
			case "headline":
				interval = r.Estimates[r.Headline].Interval
				widths = append(widths, interval.High-interval.Low)
			case "lift":
				interval, truth = r.Lift, log.target-log.logging
			}
			if interval.Low <= truth && truth <= interval.High {
				s.coverage[i] += 1 / float64(runs)
			}
		}
		s.verdicts[r.Verdict] += 1 / float64(runs)
		n := float64(r.Rows)
		normalWidths = append(normalWidths, 2*stats.Z95*math.Sqrt((log.squares-log.sum*log.sum/n)/(n-1)/n))
	}
	s.width = median(widths) / median(normalWidths)
	return s
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

func coverageOf(cells func() []cell) study {
	return func(out io.Writer, runs int, rng *rand.Rand) {
		_, _ = fmt.Fprintln(out, "log\trows\theadline\tlift\tips\tsnips\tdr\tsndr\twidth\tbetter\tworse\tunreliable")
		for _, c := range cells() {
			s := c.score(runs, rng)
			line := fmt.Sprintf("%s\t%d", c.name, c.rows)
			for _, share := range s.coverage {
				line += fmt.Sprintf("\t%.3f", share)
			}
			_, _ = fmt.Fprintf(out, "%s\t%.2f\t%.3f\t%.3f\t%.3f\n", line, s.width, s.verdicts[ope.Better], s.verdicts[ope.Worse], s.verdicts[ope.Unreliable])
		}
	}
}
