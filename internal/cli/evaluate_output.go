package cli

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/adloop/adloop/ope"
)

// An evaluation is what evaluate answers, wherever its rows came from.
type evaluation struct {
	ope.Result
	RewardModel rewardModel      `json:"reward_model"`
	Targets     []string         `json:"targets,omitempty"`  // the policies that were replayed
	Forecast    *ope.Interval    `json:"forecast,omitempty"` // the headline on the later half of the server's log
	Skipped     map[string]int64 `json:"skipped,omitzero"`   // decisions of the server's log, by reason
}

// The sources of predicted rewards.
const (
	noPredictions     = "none"
	givenPredictions  = "log"
	fittedPredictions = "fitted"
)

type rewardModel struct {
	Source  string       `json:"source"`
	Reason  string       `json:"reason,omitempty"`  // why none could be fitted
	Rows    int          `json:"rows,omitempty"`    // that it learned from
	Actions bool         `json:"actions,omitempty"` // it learned from the action too
	Doubted bool         `json:"doubted,omitempty"` // the headline does not rest on it
	Columns []ope.Column `json:"columns,omitempty"`
}

// showEvaluation writes the page, if report names a file, and prints the result.
func (a *app) showEvaluation(e evaluation, report string) error {
	if report != "" {
		if err := writeFile(report, e.writePage); err != nil {
			return err
		}
	}
	return a.print(e, e.show)
}

func (e evaluation) show(s sheet) {
	s.line("%s", e.verdictLine())
	if len(e.Targets) > 0 {
		s.line("Target: %.300s.", strings.Join(e.Targets, "; "))
	}
	if len(e.Skipped) > 0 {
		s.line("Some decisions say nothing of the target%s.", breakdown(e.Skipped))
	}
	if e.Rows == 0 {
		return
	}
	s.block(e.comparison())
	s.block(e.estimateRows())
	s.block(e.diagnostics())
	s.row()
	for _, line := range e.RewardModel.describe() {
		s.line("%s", line)
	}
}

func (e evaluation) verdictLine() string {
	return fmt.Sprintf("Verdict: %s. %s", strings.ReplaceAll(string(e.Verdict), "_", " "), e.Explanation)
}

// figure spells a number to four significant digits, without an exponent unless it is extreme.
func figure(x float64) string {
	if size := math.Abs(x); size >= 1e-7 && size < 1e12 {
		return strconv.FormatFloat(x, 'f', max(0, 3-int(math.Floor(math.Log10(size)))), 64)
	}
	return strconv.FormatFloat(x, 'g', 4, 64)
}

func intervalCells(name string, i ope.Interval, notes ...string) []string {
	cells := []string{name, figure(i.Value), figure(i.Low) + " to " + figure(i.High)}
	if len(notes) > 0 {
		cells = append(cells, strings.Join(notes, "; "))
	}
	return cells
}

func (e evaluation) comparison() [][]string {
	var relative []string
	if e.RelativeLift != nil {
		relative = []string{signedPercent(*e.RelativeLift)}
	}
	rows := [][]string{
		{"MEAN REWARD", "VALUE", "95% INTERVAL"},
		intervalCells("target ("+string(e.Headline)+")", e.Estimates[e.Headline].Interval),
		intervalCells("logging policy", e.Logging),
		intervalCells("lift", e.Lift, relative...),
	}
	if e.Forecast != nil {
		rows = append(rows, intervalCells("target, later half", *e.Forecast, "the better guide to what it would earn from now on"))
	}
	return rows
}

// estimators leaves out those that add nothing without predicted rewards.
func (e evaluation) estimators() []ope.Estimator {
	return slices.DeleteFunc(ope.Estimators(), func(name ope.Estimator) bool { return name.UsesPredictions() && !e.Predicted })
}

func (e evaluation) notes(name ope.Estimator) (notes []string) {
	if name == e.Headline {
		notes = append(notes, "headline")
	}
	if name.Biased() {
		notes = append(notes, "biased")
	}
	if e.Estimates[name].Impossible {
		notes = append(notes, fmt.Sprintf("impossible: rewards run from %g to %g", e.RewardRange[0], e.RewardRange[1]))
	}
	return notes
}

func (e evaluation) estimateRows() [][]string {
	rows := [][]string{{"ESTIMATOR", "VALUE", "95% INTERVAL", "NOTE"}}
	for _, name := range e.estimators() {
		row := intervalCells(string(name), e.Estimates[name].Interval, e.notes(name)...)
		rows = append(rows, append(row, "")[:4]) // an empty note keeps the column in line
	}
	return rows
}

func (e evaluation) diagnostics() [][]string {
	return [][]string{
		{"rows", strconv.FormatInt(e.Rows, 10)},
		{"effective sample size", figure(e.EffectiveSampleSize)},
		{"largest weight", figure(e.LargestWeight)},
		{"mean weight", figure(e.MeanWeight)},
		{"unsupported share", percent(e.UnsupportedShare, 1)},
	}
}

func (m rewardModel) describe() (lines []string) {
	var used, doubts []string
	if m.Actions {
		used = append(used, "action")
	}
	for _, c := range m.Columns {
		if c.Used {
			used = append(used, c.Name)
		}
		if c.Used && c.Doubt != "" {
			doubts = append(doubts, fmt.Sprintf("Used as asked, but %s %s.", c.Name, c.Doubt))
		} else if !c.Used {
			doubts = append(doubts, fmt.Sprintf("Left out: %s %s.", c.Name, c.Doubt))
		}
	}
	switch {
	case m.Source == givenPredictions:
		lines = append(lines, "Predicted rewards come from the log.")
	case m.Source == fittedPredictions:
		lines = append(lines, fmt.Sprintf("Predicted rewards come from a model cross-fitted to %s of %s.", count(m.Rows, "row"), strings.Join(used, ", ")))
	case m.Reason != "":
		lines = append(lines, "There are no predicted rewards: a model has "+m.Reason+".")
	default:
		lines = append(lines, "There are no predicted rewards.")
	}
	if lines = append(lines, doubts...); m.Doubted {
		lines = append(lines, "The verdict does not rest on this model. It may if --features names only columns known before the decision.")
	}
	return lines
}
