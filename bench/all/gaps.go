package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
)

func (r result) String() string {
	line := fmt.Sprintf("%-5s  %-44s %s", r.size, r.name, r.ours.describe(r.quality, r.size))
	for i, theirs := range r.theirs {
		line += fmt.Sprintf("  |  %s× %s: %s", ratio(r.ours, theirs), r.peers[i].label(), theirs.describe(r.quality, r.size))
	}
	if err := r.failure(); err != nil {
		line += "\n" + err.Error()
	}
	return line
}

type gap struct {
	ratio float64
	text  string
}

// printGaps lists the cases that are not twice as fast as a peer, the furthest from their floors, and those that grow too fast.
func printGaps(out io.Writer, results []result) {
	var rivals, floors, growth []gap
	atUsual := map[string]cost{}
	for _, r := range results {
		if r.ours.err != nil {
			continue
		}
		for i, theirs := range r.theirs {
			g := gap{theirs.cpu.Seconds() / r.ours.cpu.Seconds(), fmt.Sprintf("%s (%s): %s against %s of %s", r.name, r.size, duration(r.ours.cpu), duration(theirs.cpu), r.peers[i].name)}
			if theirs.err == nil && r.peers[i].floor {
				floors = append(floors, g)
			} else if theirs.err == nil && g.ratio < 2 {
				rivals = append(rivals, g)
			}
		}
		if before, measured := atUsual[r.name]; r.size == usual {
			atUsual[r.name] = r.ours.cost
		} else if r.size == large && measured {
			times, memory := r.ours.cpu.Seconds()/before.cpu.Seconds(), float64(r.ours.peakBytes)/float64(before.peakBytes)
			if times > 13 || memory > 4 {
				growth = append(growth, gap{10 / times, fmt.Sprintf("%s: %s times the CPU, %s times the memory", r.name, rounded(times), rounded(memory))})
			}
		}
	}
	printWorst(out, "Less than twice as fast as a peer", rivals)
	printWorst(out, "Furthest from a floor", floors)
	printWorst(out, "Growing fastest from the usual size to ten times it", growth)
}

func printWorst(out io.Writer, title string, gaps []gap) {
	slices.SortFunc(gaps, func(a, b gap) int { return cmp.Compare(a.ratio, b.ratio) })
	for i, g := range gaps[:min(len(gaps), 25)] {
		if i == 0 {
			_, _ = fmt.Fprintf(out, "\n%s\n", title)
		}
		_, _ = fmt.Fprintf(out, "%7s  %s\n", rounded(g.ratio), g.text)
	}
}
