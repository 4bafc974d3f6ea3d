package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/bench/internal/sitedata"
	"github.com/adloop/adloop/ctr"
)

// A sheet is a CSV file that is being made up. A failed write shows when it is flushed.
type sheet struct {
	*world
	*rand.Rand
	out io.Writer
}

func (s sheet) row(format string, cells ...any) { _, _ = fmt.Fprintf(s.out, format+"\n", cells...) }

// flip is 1 with the chance p, and otherwise 0.
func (s sheet) flip(p float64) int {
	if s.Float64() < p {
		return 1
	}
	return 0
}

// skewed is below n, and most often low.
func (s sheet) skewed(n int) int { return int(math.Pow(float64(n+1), s.Float64())) - 1 }

func writeSheet(t *trial, name string, fill func(sheet)) error {
	file, err := os.Create(filepath.Join(t.dir, name))
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20)
	fill(sheet{t.world, t.random(name), out})
	return cmp.Or(out.Flush(), file.Close())
}

// rows makes a file by calling write as often as count is at this size.
func rows(count int, header string, write func(s sheet, i int)) maker {
	return func(t *trial, name string) error {
		return writeSheet(t, name, func(s sheet) {
			s.row(header)
			for i := range t.size.of(count) {
				write(s, i)
			}
		})
	}
}

// logRow is from a logger that favours the first of five actions. Its target earns about 1.2%.
func logRow(s sheet, _ int) {
	rates, target := [...]float64{0.010, 0.012, 0.008, 0.015, 0.009}, [...]float64{0.2, 0.1, 0.1, 0.5, 0.1}
	action, propensity, noise := 0, 0.8, math.Exp(0.2*s.NormFloat64())
	if s.flip(0.2) == 1 {
		action, propensity = 1+s.IntN(4), 0.05
	}
	s.row("%d,%d,%g,%g,%g,%g", action, s.flip(rates[action]), propensity, target[action]*(0.5+s.Float64()), rates[action]*noise, 0.0124*noise)
}

func (s sheet) user(i int) string {
	return fmt.Sprintf("u-%016x", (uint64(i)+s.seed)*0x9e3779b97f4a7c15)
}

func segmentRow(s sheet, i int) { s.row("%s,segment-%d", s.user(i), s.IntN(1000)) }

func summaryRows(s sheet, _ int) {
	for ad := range adsPerUser {
		displays := 1 + s.IntN(10)
		s.row("%s,banner-%d,%d,%d", s.user(s.IntN(s.size.of(users))), ad, displays, s.flip(float64(displays)*(0.01+0.004*float64(ad))))
	}
}

// exampleRow has eight codes, of which the first have few values and the last thousands.
func exampleRow(s sheet, _ int) {
	cells, logit := make([]any, 9), -1.5
	for field := 1; field < len(cells); field++ {
		value := s.skewed(2 << (3 * field / 2))
		cells[field], logit = value, logit+0.5*math.Sin(float64(value*field)+float64(s.seed%100))
	}
	cells[0] = s.flip(ctr.Sigmoid(logit))
	s.row("%d,%d,%d,%d,%d,%d,%d,%d,%d", cells...)
}

func pathRow(s sheet, _ int) {
	path := make([]string, 1+int(5*s.ExpFloat64()))
	for i := range path {
		path[i] = fmt.Sprint("channel", s.skewed(12))
	}
	s.row("%s,%d,%d", strings.Join(path, " > "), s.IntN(3), 1+s.IntN(8))
}

// touchRow is of one of the made-up site's readers, in the last four weeks.
func touchRow(s sheet, _ int) {
	channel, at := s.IntN(4), time.Now().Unix()-s.Int64N(28*86400)
	s.row("%s,%d,%s,%d", sitedata.Reader(s.IntN(s.size.of(readers))), at, [...]string{"social", "video", "email", "search"}[channel], s.flip(0.03*float64(1+channel)))
}

func writeJourneys(t *trial, name string) error {
	simulation, err := attribution.Simulate("long", t.size.of(journeys), t.seed)
	if err != nil {
		return err
	}
	stamp := func(micros int64) string { return time.UnixMicro(micros).UTC().Format(time.RFC3339) }
	return writeSheet(t, name, func(s sheet) {
		header := "journey_id,time,channel,converted,value,end_time"
		for _, control := range simulation.Controls {
			header += "," + control.Name
		}
		s.row(header)
		for id, j := range simulation.All() {
			rest := fmt.Sprintf("%g,%g,%s", j.Conversions, j.Value, stamp(j.End))
			for _, control := range j.Controls {
				rest += fmt.Sprint(",", control)
			}
			if len(j.Touches) == 0 {
				s.row("%d,%s,,%s", id, stamp(j.End), rest)
			}
			for _, touch := range j.Touches {
				s.row("%d,%s,%s,%s", id, stamp(touch.Time), simulation.Channels[touch.Channel], rest)
			}
		}
	})
}
