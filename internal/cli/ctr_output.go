package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/chart"
	"github.com/adloop/adloop/internal/stats"
)

// finishTraining saves the model, writes the report and prints the scores.
func (a *app) finishTraining(run *ctrRun, f *ctrFlags) error {
	scores, constant := run.scores.Scores(), run.scores.Constant(run.ClassWeights)
	if scores.UnseenShare == 1 {
		return ad.Errorf(ad.Invalid, "%s has none of the labels %.60q", f.test, run.Schema.Classes[:min(len(run.Schema.Classes), 10)])
	} else if math.IsNaN(scores.LogLoss) {
		return ad.Errorf(ad.Invalid, "%s has no row with a weight above 0 to score on", cmp.Or(f.test, "the holdout"))
	}
	if f.out != "" {
		file, err := run.file()
		if err == nil {
			err = writeFile(f.out, func(w io.Writer) error { _, err := w.Write(file); return err })
		}
		if err != nil {
			return err
		}
	}
	headline, tables := run.headline(f), run.scoreTables(scores, constant)
	if f.report != "" {
		if err := writeFile(f.report, run.page(headline, tables).Write); err != nil {
			return err
		}
	}
	if scores.LogLoss > constant.LogLoss && !f.plain() {
		a.warn("The model predicts these rows no better than a constant does. It may need more rows, or other columns.")
	}
	result := run.summary()
	if scores.UnseenShare > 0 {
		result["unseen_label_share"] = scores.UnseenShare
		a.warn("%.3g%% of %s has a label that no training row has. Those rows count as wrong, and the log loss leaves them out.", 100*scores.UnseenShare, f.test)
	}
	maps.Copy(result, scoreKeys(scores))
	result["rows"], result["test_rows"], result["constant"] = run.rows, run.scores.Rows(), scoreKeys(constant)
	if run.Schema.Positive >= 0 {
		result["calibration_groups"] = run.scores.Curve(run.Schema.Positive).Calibration(calibrationGroups)
	}
	return a.print(result, func(s sheet) {
		s.line("%s", headline)
		s.tables(append(tables, run.columnTables()...))
		if f.out != "" {
			s.line("")
			s.line("Saved as %s. To read it: adloop ctr show %[1]s", f.out)
		}
	})
}

const calibrationGroups = 10

var ctrModelNames = map[string]string{logisticModel: "Logistic regression", fmModel: "Factorisation machine", treeModel: "C4.5 tree"}

func (run *ctrRun) headline(f *ctrFlags) string {
	scored := "the last " + count(run.scores.Rows(), "row")
	if f.test != "" {
		scored = count(run.scores.Rows(), "row") + " of " + f.test
	} else if f.holdout == 0 {
		scored = "the same rows, which flatters it"
	}
	return fmt.Sprintf("%s of %s, trained on %s and scored on %s.", ctrModelNames[run.Kind], run.Schema.Label, count(run.rows, "row"), scored)
}

// outcome names what the probability of two classes is of.
func (s *ctrSchema) outcome() string {
	if s.Truths && s.Label == "click" {
		return "a click"
	}
	return s.Label + " being " + s.Classes[s.Positive]
}

// A rankedColumn is a column as users see it.
type rankedColumn struct {
	Name       string     `json:"name"`
	Source     string     `json:"source"`
	Kind       columnKind `json:"kind"`
	Relevance  float64    `json:"relevance"`
	Importance float64    `json:"importance"` // these sum to 1
}

// ranked returns the columns, the most relevant first.
func (m *ctrSaved) ranked() (columns []rankedColumn) {
	importance := m.model.importance()
	total := cmp.Or(floats.Sum(importance), 1)
	for i, c := range m.Schema.Columns {
		columns = append(columns, rankedColumn{c.Name, c.Source, c.Kind, c.Relevance, importance[i] / total})
	}
	slices.SortStableFunc(columns, func(a, b rankedColumn) int { return cmp.Compare(b.Relevance, a.Relevance) })
	return columns
}

// summary returns the JSON keys that ctr train and ctr show share.
func (m *ctrSaved) summary() map[string]any {
	s := m.Schema
	keys := map[string]any{"model": m.Kind, "label": s.Label, "classes": s.Classes, "positive": nil, "threshold": nil, "columns": m.ranked(), "dropped": s.Dropped}
	if s.Positive >= 0 {
		keys["positive"], keys["threshold"] = s.Classes[s.Positive], cmp.Or(m.decider().Threshold, 0.5)
	}
	maps.Copy(keys, m.model.details())
	return keys
}

// A namedScore is one of ctr.Scores.
type namedScore struct {
	key, name string
	value     float64
}

func namedScores(s ctr.Scores) []namedScore {
	return []namedScore{
		{"log_loss", "Log loss", s.LogLoss}, {"auc", "AUC", s.AUC},
		{"calibration", "Predicted over observed", s.Calibration}, {"calibration_error", "Calibration error", s.CalibrationError},
		{"accuracy", "Accuracy", s.Accuracy}, {"precision", "Precision", s.Precision}, {"recall", "Recall", s.Recall}, {"f1", "F-measure", s.F1},
		{"likeliest_accuracy", "Accuracy of the likeliest label", s.LikeliestAccuracy},
	}
}

func (s namedScore) known() bool { return stats.Finite(s.value) }

func (s namedScore) String() string {
	if !s.known() {
		return "n/a"
	}
	return strconv.FormatFloat(s.value, 'f', 4, 64)
}

func scoreKeys(scores ctr.Scores) map[string]any {
	keys := map[string]any{"confusion": scores.Confusion}
	for _, s := range namedScores(scores) {
		if keys[s.key] = nil; s.known() {
			keys[s.key] = s.value
		}
	}
	return keys
}

func (run *ctrRun) scoreTables(scores, constant ctr.Scores) []chart.Section {
	s, threshold := run.Schema, run.decider().Threshold
	both, baseline := chart.Table{Header: []string{"Score", "Model", "Constant"}}, namedScores(constant)
	for i, score := range namedScores(scores) {
		if (score.key != "likeliest_accuracy" || threshold > 0) && (score.key != "calibration" || s.Positive >= 0) {
			both.Rows = append(both.Rows, []string{score.name, score.String(), baseline[i].String()})
		}
	}
	note := "The likeliest label is predicted. Scores of one label are averaged over the labels."
	if threshold > 0 {
		note = fmt.Sprintf("The model predicts %s from a probability of %.4g, which gave the best F-measure on the training rows.", s.outcome(), threshold)
	} else if s.Positive >= 0 {
		note = "The likeliest label is predicted. Precision and recall are those of " + s.outcome() + "."
	}
	confusion := chart.Table{Header: []string{s.Label}}
	for class, weights := range scores.Confusion {
		confusion.Header = append(confusion.Header, "Predicted "+s.Classes[class])
		row := []string{s.Classes[class]}
		for _, weight := range weights {
			row = append(row, fmt.Sprintf("%.10g", math.Round(100*weight)/100))
		}
		confusion.Rows = append(confusion.Rows, row)
	}
	return []chart.Section{{Heading: "Scores", Figure: both}, {Heading: "Confusion matrix", Note: note, Figure: confusion}}
}

// mostColumnsShown cuts the tables of columns short. JSON has them all.
const mostColumnsShown = 50

func (m *ctrSaved) columnTables() []chart.Section {
	used := chart.Table{Header: []string{"Column", "Read as", "Relevance", "Importance"}}
	for _, c := range m.ranked() {
		kind := string(c.Kind)
		if c.Name != c.Source {
			kind += " of " + c.Source
		}
		used.Rows = append(used.Rows, []string{c.Name, kind, percent(c.Relevance, 2), percent(c.Importance, 1)})
	}
	dropped := chart.Table{Header: []string{"Column", "Why"}}
	for _, d := range m.Schema.Dropped {
		dropped.Rows = append(dropped.Rows, []string{d.Name, d.Reason})
	}
	for _, t := range []*chart.Table{&used, &dropped} {
		if more := len(t.Rows) - mostColumnsShown; more > 0 {
			t.Rows = append(t.Rows[:mostColumnsShown], []string{fmt.Sprintf("and %d more", more)})
		}
	}
	return []chart.Section{
		{Heading: "Columns", Note: "Relevance is the log loss that the column saves alone. Importance is its share of the model.", Figure: used},
		{Heading: "Dropped", Figure: dropped},
	}[:1+min(len(dropped.Rows), 1)]
}
