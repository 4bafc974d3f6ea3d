package cli

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/adloop/adloop/bandit"
	"github.com/adloop/adloop/internal/chart"
	"github.com/adloop/adloop/internal/stats"
	"github.com/adloop/adloop/internal/table"
)

type simulationResult struct {
	Arms     []simulatedArm    `json:"arms"`
	Sims     int               `json:"sims"`
	Horizon  int               `json:"horizon"`
	Delay    int               `json:"delay"`
	DriftAt  int               `json:"drift_at,omitempty"`
	Seed     uint64            `json:"seed"`
	Policies []simulatedPolicy `json:"policies"`
}

// A simulatedPolicy has no standard errors after a single simulation.
type simulatedPolicy struct {
	Policy         string   `json:"policy"`
	MeanRegret     float64  `json:"mean_regret"`
	RegretSE       *float64 `json:"regret_se"`
	MeanReward     float64  `json:"mean_reward"`
	RewardSE       *float64 `json:"reward_se"`
	BestArmShare   float64  `json:"best_arm_share"`
	BestArmShareSE *float64 `json:"best_arm_share_se"`
	curve          bandit.Curve
}

func newSimulatedPolicy(spec bandit.Spec, curve bandit.Curve) simulatedPolicy {
	se := func(e bandit.Estimate) *float64 {
		if math.IsNaN(e.SE) {
			return nil
		}
		return &e.SE
	}
	end := curve.Final()
	return simulatedPolicy{spec.String(), end.Regret.Mean, se(end.Regret), end.Reward.Mean, se(end.Reward), end.BestArmShare.Mean, se(end.BestArmShare), curve}
}

func (a *app) showSimulation(r simulationResult, f *simulateFlags) error {
	if f.report != "" {
		if err := writeFile(f.report, r.writePage); err != nil {
			return err
		}
	}
	if f.curves != "" {
		if err := a.writeTable(f.curves, "", curveHeadings, r.writeCurves); err != nil || isStdout(f.curves) {
			return err
		}
	}
	return a.print(r, func(s sheet) {
		s.line("%s", r.summary())
		s.row("POLICY", "REGRET", "REWARD", "ON THE BEST ARM")
		for _, cells := range r.rows() {
			s.row(cells[0], cells[1], cells[2], cells[3])
		}
		if f.campaign != "" {
			s.row()
			s.row("RATE", "CANDIDATE", "TEXT")
			for _, arm := range r.Arms {
				s.row(percent(arm.Mean, 3), arm.CandidateID, arm.Text)
			}
		}
	})
}

func (r simulationResult) summary() string {
	text := fmt.Sprintf("%s of %s on %s", count(r.Sims, "simulation"), count(r.Horizon, "pull"), count(len(r.Arms), "arm"))
	if r.DriftAt > 0 {
		text += " whose means jump after " + count(r.DriftAt, "pull")
	} else if r.Arms[0].DriftTo != nil {
		text += " whose means drift"
	}
	if r.Delay > 0 {
		text += ", with rewards " + count(r.Delay, "pull") + " late"
	}
	if r.Sims > 1 {
		text += ": means ± their standard errors"
	}
	return text + "."
}

func (r simulationResult) rows() (rows [][]string) {
	for _, p := range r.Policies {
		end := p.curve.Final()
		rows = append(rows, []string{p.Policy, plusMinus(end.Regret, 1, ""), plusMinus(end.Reward, 1, ""), plusMinus(end.BestArmShare, 100, "%")})
	}
	return rows
}

// plusMinus rounds an estimate to two digits of its error or, if it has none, to six of its own.
func plusMinus(e bandit.Estimate, scale float64, unit string) string {
	mean, se := scale*e.Mean, scale*e.SE
	if !(se > 1e-12*math.Abs(mean)) {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(mean, 'g', 6, 64), 64) // it was just written
		return strconv.FormatFloat(rounded, 'f', -1, 64) + unit
	}
	decimals := max(1-int(math.Floor(math.Log10(se))), 0)
	return fmt.Sprintf("%.*f%s ± %.*f", decimals, mean, unit, decimals, se)
}

var curveHeadings = []table.Heading{
	{Name: "policy"}, {Name: "step", Kind: table.Integer},
	{Name: "mean_regret", Kind: table.Real}, {Name: "regret_se", Kind: table.Real},
	{Name: "mean_reward", Kind: table.Real}, {Name: "reward_se", Kind: table.Real},
	{Name: "best_arm_share", Kind: table.Real}, {Name: "best_arm_share_se", Kind: table.Real},
	{Name: "recent_best_arm_share", Kind: table.Real},
}

func (r simulationResult) writeCurves(w *table.Writer) error {
	for _, p := range r.Policies {
		var before bandit.Point
		for _, at := range p.curve {
			w.Text(p.Policy)
			w.Int(int64(at.Step))
			for _, e := range []bandit.Estimate{at.Regret, at.Reward, at.BestArmShare} {
				w.Float(e.Mean)
				w.Float(e.SE)
			}
			w.Float(recentShare(before, at))
			if err := w.EndRow(); err != nil {
				return err
			}
			before = at
		}
	}
	return nil
}

// recentShare returns the share of the pulls between two points that went to the best arm.
func recentShare(before, at bandit.Point) float64 {
	hits := at.BestArmShare.Mean*float64(at.Step) - before.BestArmShare.Mean*float64(before.Step)
	return min(max(hits/float64(at.Step-before.Step), 0), 1)
}

func (r simulationResult) writePage(w io.Writer) error {
	const z = stats.Z95
	totals := chart.Intervals{Axis: "Regret after " + count(r.Horizon, "pull")}
	for _, p := range r.Policies {
		e := p.curve.Final().Regret
		totals.Rows = append(totals.Rows, chart.Interval{Label: p.Policy, Value: e.Mean, Low: e.Mean - z*e.SE, High: e.Mean + z*e.SE})
	}
	regret := r.lines("Regret", func(_, at bandit.Point) (float64, float64) { return at.Regret.Mean, z * at.Regret.SE })
	reward := r.lines("Reward per pull", func(_, at bandit.Point) (float64, float64) {
		return at.Reward.Mean / float64(at.Step), z * at.Reward.SE / float64(at.Step)
	})
	best := r.lines("Pulls on the best arm (%)", func(before, at bandit.Point) (float64, float64) { return 100 * recentShare(before, at), 0 })
	return chart.Page{Title: "Simulation of bandit policies", Intro: r.summary(), Sections: []chart.Section{
		{Heading: "Results", Figure: chart.Table{Header: []string{"Policy", "Regret", "Reward", "On the best arm"}, Rows: r.rows()}},
		{Heading: "Regret by policy", Note: "Regret is the expected reward lost against always pulling the best arm. Bars are 95% intervals of its mean.", Figure: totals},
		{Heading: "Regret over time", Note: "A curve that flattens belongs to a policy that has found the best arm. Bands are 95% intervals.", Figure: regret},
		{Heading: "Finding the best arm", Note: "The share of the latest pulls that went to an arm that was best at the time.", Figure: best},
		{Heading: "Reward", Note: "The mean reward of all pulls so far. Bands are 95% intervals.", Figure: reward},
		{Heading: "Arms", Figure: r.armTable()},
	}}.Write(w)
}

// lines draws a value and its margin for each policy, at no more than chartedPoints steps.
func (r simulationResult) lines(axis string, value func(before, at bandit.Point) (y, margin float64)) chart.Lines {
	lines := chart.Lines{XAxis: "Pulls", YAxis: axis}
	for _, p := range r.Policies {
		series, points := chart.Series{Label: p.Policy}, min(len(p.curve), chartedPoints)
		var before bandit.Point
		for i := range points {
			at := p.curve[(i+1)*len(p.curve)/points-1]
			y, margin := value(before, at)
			series.X, series.Y, series.Margin = append(series.X, float64(at.Step)), append(series.Y, y), append(series.Margin, margin)
			before = at
		}
		lines.Series = append(lines.Series, series)
	}
	return lines
}

// armTable leaves out the columns that no arm fills.
func (r simulationResult) armTable() chart.Table {
	number := func(x *float64) string {
		if x == nil {
			return ""
		}
		return strconv.FormatFloat(*x, 'g', 6, 64)
	}
	rows := [][]string{{"Arm", "Mean", "Deviation", "Drifts to", "Text"}}
	for i, arm := range r.Arms {
		rows = append(rows, []string{strconv.Itoa(i + 1), number(&arm.Mean), number(arm.SD), number(arm.DriftTo), arm.Text})
	}
	for column := range slices.Backward(rows[0]) {
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" }) {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	return chart.Table{Header: rows[0], Rows: rows[1:]}
}
