package main

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	beginMark = "<!-- bench/all writes from here -->\n"
	endMark   = "<!-- to here -->"
	header    = "| Case | Usual input | Small | Usual | Ten times | Peer | The peer, usual | Ratio |\n|---|---|---|---|---|---|---|---|\n"
	unknown   = "not run"
)

// The columns of a row.
const (
	nameColumn = iota
	inputColumn
	firstSizeColumn
	peerColumn = iota + len(sizes) - 1
	peerCostColumn
	ratioColumn
	columns
)

type row [columns]string

func rewriteTable(path string, results []result, seed uint64) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, rest, begins := strings.Cut(string(content), beginMark)
	old, after, ends := strings.Cut(rest, endMark)
	if !begins || !ends {
		return fmt.Errorf("%s lacks %q or %q", path, beginMark, endMark)
	}
	return os.WriteFile(path, []byte(before+beginMark+merge(old, sections(), results, seed)+endMark+after), 0o644)
}

var seedList = regexp.MustCompile(`Seeds: (.*)\.`)

// merge returns the tables with the results in them. Other cells stay as they were, and rows of no case go.
func merge(old string, all []section, results []result, seed uint64) string {
	kept := map[string]row{}
	for line := range strings.Lines(old) {
		if cells := strings.Split(strings.Trim(line, "|\n"), "|"); len(cells) == columns {
			for i := range cells {
				cells[i] = strings.TrimSpace(cells[i])
			}
			kept[cells[nameColumn]] = row(cells)
		}
	}
	var out strings.Builder
	cells := 0
	for _, s := range all {
		out.WriteString("\n### " + s.title + "\n\n" + header)
		for _, b := range s.benchmarks {
			r := b.row(kept["`"+b.name+"`"], results)
			out.WriteString("| " + strings.Join(r[:], " | ") + " |\n")
			if cells++; !b.usualOnly {
				cells += len(sizes) - 1
			}
		}
	}
	seeds := []string{fmt.Sprint(seed)}
	if earlier := seedList.FindStringSubmatch(old); earlier != nil && len(results) < cells {
		seeds = slices.Compact(append(strings.Split(earlier[1], ", "), seeds...))
	}
	return "\nSeeds: " + strings.Join(seeds, ", ") + ".\n" + out.String() + "\n"
}

func (b *benchmark) row(r row, results []result) row {
	r[nameColumn], r[inputColumn] = "`"+b.name+"`", b.input
	for _, result := range results {
		if result.name != b.name {
			continue
		}
		if r[firstSizeColumn+result.size] = result.ours.describe(b.quality, result.size); result.size != usual {
			continue
		}
		// A ratio is only ever between figures of one run.
		var names, costs, ratios []string
		for i, theirs := range result.theirs {
			names, costs, ratios = append(names, b.peers[i].label()), append(costs, theirs.describe(b.quality, usual)), append(ratios, ratio(result.ours, theirs))
		}
		r[peerColumn], r[peerCostColumn], r[ratioColumn] = strings.Join(names, "<br>"), strings.Join(costs, "<br>"), strings.Join(ratios, "<br>")
	}
	for s := range len(sizes) {
		if cell := &r[firstSizeColumn+s]; b.usualOnly && size(s) != usual {
			*cell = ""
		} else {
			*cell = cmp.Or(*cell, unknown)
		}
	}
	return r
}

func (p peer) label() string {
	if p.floor {
		return "floor: " + p.name
	}
	return p.name
}

// describe adds the figure of quality, if there is one, at the size at which the peers have it too.
func (o outcome) describe(quality string, s size) string {
	if o.err != nil {
		return "failed"
	}
	text := fmt.Sprintf("%s, %s, %.0f MB", duration(o.cpu), duration(o.wall), float64(o.peakBytes)/1e6)
	if figure, err := o.figure(quality); quality != "" && err == nil && s == usual {
		text += fmt.Sprintf("; %s %.4f", strings.ReplaceAll(quality, "_", " "), figure)
	}
	return text
}

func ratio(ours, theirs outcome) string {
	if theirs.err != nil {
		return "none"
	}
	return rounded(theirs.cpu.Seconds() / ours.cpu.Seconds())
}

func duration(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return rounded(d.Seconds()*1e6) + " µs"
	case d < 100*time.Millisecond:
		return rounded(d.Seconds()*1e3) + " ms"
	}
	return rounded(d.Seconds()) + " s"
}

// rounded keeps two significant digits.
func rounded(x float64) string {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'e', 1, 64), 64) // it was just written
	return strconv.FormatFloat(x, 'f', -1, 64)
}
