package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/table"
	"github.com/adloop/adloop/ope"
)

var logColumns = []table.Column{
	required("reward", "click"), required("propensity", "propensity_score", "pscore"), optional("target_propensity"),
	optional("action"), optional("target_action"), optional("predicted_reward"), optional("target_predicted_reward"),
}

// The reward model learns from the file's first rows, up to these limits.
const (
	mostSampleRows  = 50_000
	mostSampleCells = 500_000
)

// A logFile is a log that is being evaluated. Once its model is fitted, several threads may read parts of it.
type logFile struct {
	byAction  bool // the target is known by its action, not by its propensity
	predicted bool // by the file's own columns
	features  []string
	model     *ope.Model
	options   ope.Options
}

// logSums are what is kept of some of a log's rows.
type logSums struct {
	ope.Accumulator
	actions actionCounts
}

func (a *app) evaluateFile(ctx context.Context, path string, f evaluateFlags) (evaluation, error) {
	r, err := f.open(ctx, path, logColumns...)
	if err != nil {
		return evaluation{}, err
	}
	defer r.Close() //nolint:errcheck // it was only read
	log, err := newLogFile(r, path, f)
	if err != nil {
		return evaluation{}, err
	}
	progress, finish := a.progress("evaluating")
	defer finish()

	sums, model := log.newSums(), rewardModel{Source: noPredictions}
	if log.predicted {
		model.Source = givenPredictions
	} else if len(log.features) > 0 {
		if model, err = log.fit(r, sums, f.features != nil, a.seed); err != nil {
			return evaluation{}, err
		}
	}
	err = table.InParts(r, a.threads, log.sum, func(part *logSums) error {
		progress(r.Progress())
		sums.actions.merge(part.actions)
		return cmp.Or(ctx.Err(), sums.Merge(&part.Accumulator))
	})
	if err != nil {
		return evaluation{}, err
	}
	finish()
	if rows, example := sums.actions.neverLogged(); rows > 0 {
		sums.NoteUnsupported(rows)
		a.warn("%s: the target_action of %s, such as %.40q, is never the logged action.", path, count(rows, "row"), example)
	}
	return evaluation{Result: sums.Result(), RewardModel: model}, nil
}

func newLogFile(r *table.Reader, path string, f evaluateFlags) (*logFile, error) {
	log := &logFile{byAction: !r.Has("target_propensity"), predicted: r.Has("predicted_reward"), options: ope.Options{Lambda: f.lambda}}
	switch {
	case log.byAction && (!r.Has("action") || !r.Has("target_action")) && r.Has("reward"): // empty JSON has no columns at all
		return nil, ad.Errorf(ad.Invalid, `%s: the target policy needs the column "target_propensity", or both "action" and "target_action"; `+
			"found %.400q; if one has another name, pass --column target_propensity=NAME", path, r.Titles())
	case log.predicted != r.Has("target_predicted_reward"):
		return nil, ad.Errorf(ad.Invalid, `%s: "predicted_reward" and "target_predicted_reward" work only together; add the other, or remove or rename this one`, path)
	case log.predicted && len(f.features) > 0:
		return nil, ad.Errorf(ad.Invalid, "--features is for a file without predicted rewards, and %s has them", path)
	}
	others := otherColumns(r.Names())
	for _, wanted := range f.features {
		i := slices.IndexFunc(others, func(name string) bool { return table.NameKey(name) == table.NameKey(wanted) })
		if i < 0 {
			return nil, ad.Errorf(ad.Invalid, "--features: %s has no such feature as %q; it has %.400q", path, wanted, others)
		} else if !slices.Contains(log.features, others[i]) {
			log.features = append(log.features, others[i])
		}
	}
	if f.features == nil && !log.predicted && r.Has("action") && slices.ContainsFunc(others, func(name string) bool { return ope.DoubtName(name) == "" }) {
		log.features = others
	}
	return log, nil
}

// otherColumns returns the names that are not those of logColumns and that stand only once.
func otherColumns(names []string) []string {
	uses := map[string]int{}
	for _, c := range logColumns {
		for _, name := range append([]string{c.Name}, c.Aliases...) {
			uses[table.NameKey(name)]++
		}
	}
	for _, name := range names {
		uses[table.NameKey(name)]++
	}
	return slices.DeleteFunc(names, func(name string) bool { return uses[table.NameKey(name)] > 1 })
}

func (l *logFile) newSums() *logSums {
	return &logSums{ope.Accumulator{Options: l.options}, actionCounts{}}
}

// fit reads the first rows, fits the reward model to them, and adds them to sums.
func (l *logFile) fit(r *table.Reader, sums *logSums, vouched bool, seed uint64) (rewardModel, error) {
	sample := ope.Sample{Columns: l.features, Vouched: vouched, HasTargetActions: r.Has("action") && r.Has("target_action")}
	size := min(mostSampleRows, mostSampleCells/len(l.features))
	rows := l.rowsOf(r, sums.actions, true)
	for sample.Rows = make([]ope.Observation, 0, size); len(sample.Rows) < size && r.Next(); {
		row := ope.Observation{Cells: make([]ope.Cell, len(l.features))}
		rows.read(&row)
		check(r, row.Validate())
		// Beside a target_propensity, a target_action may be just the likeliest of several.
		sample.HasTargetActions = sample.HasTargetActions && row.TargetPropensity == float64(oneIf(row.Action == row.TargetAction))
		sample.Rows = append(sample.Rows, row)
	}
	if err := r.Err(); err != nil {
		return rewardModel{}, err
	}
	model, err := ope.FitModel(sample, seed)
	if err != nil && !errors.Is(err, ope.ErrNothingToLearn) {
		return rewardModel{}, fmt.Errorf("fitting the reward model: %w", err)
	}
	summary := rewardModel{Source: noPredictions, Columns: model.Columns}
	if err != nil {
		summary.Reason = err.Error()
	} else {
		l.model, summary.Source, summary.Rows, summary.Actions = model, fittedPredictions, len(sample.Rows), sample.HasTargetActions
		summary.Doubted = !vouched || model.Doubted()
		sums.Options.DoubtPredictions = summary.Doubted
	}
	for i := range sample.Rows {
		if err := sums.Add(sample.Rows[i].Row); err != nil {
			return summary, err
		}
	}
	return summary, nil
}

// sum reads one part of the file. Its faults stay with the reader.
func (l *logFile) sum(r *table.Reader) *logSums {
	sums := l.newSums()
	rows := l.rowsOf(r, sums.actions, l.model != nil)
	for row := (ope.Observation{Cells: make([]ope.Cell, len(l.features))}); r.Next(); {
		if rows.read(&row); l.model != nil {
			l.model.Predict(&row)
		}
		check(r, sums.Add(row.Row))
	}
	return sums
}

// logRows reads the rows of one reader.
type logRows struct {
	*logFile
	reader                                 *table.Reader
	reward, propensity, targetPropensity   table.Field
	action, targetAction                   table.Field
	predictedReward, targetPredictedReward table.Field
	forModel                               bool
	cells                                  []featureField // those that the model needs
	actions                                actionCounts
}

type featureField struct {
	table.Field
	index int
}

func (l *logFile) rowsOf(r *table.Reader, actions actionCounts, forModel bool) *logRows {
	rows := &logRows{
		logFile: l, reader: r, forModel: forModel, actions: actions,
		reward: r.Field("reward"), propensity: r.Field("propensity"), targetPropensity: r.Field("target_propensity"),
		action: r.Field("action"), targetAction: r.Field("target_action"),
		predictedReward: r.Field("predicted_reward"), targetPredictedReward: r.Field("target_predicted_reward"),
	}
	for i, name := range l.features {
		if forModel && (l.model == nil || l.model.Columns[i].Used) {
			rows.cells = append(rows.cells, featureField{r.Field(name), i})
		}
	}
	return rows
}

func (l *logRows) read(row *ope.Observation) {
	row.Reward, row.Propensity = l.reward.Float(), l.propensity.Float()
	if !l.byAction {
		row.TargetPropensity = l.targetPropensity.Float()
	}
	if l.predicted {
		row.Predicted, row.PredictedReward, row.TargetPredictedReward = true, l.predictedReward.Float(), l.targetPredictedReward.Float()
	}
	if !l.byAction && !l.forModel {
		return
	}
	action, target := l.action.ID(), l.targetAction.ID()
	if l.byAction {
		if l.action.Null() {
			_ = l.reader.Failf("action is empty") // the reader keeps it
		} else if l.targetAction.Null() {
			_ = l.reader.Failf("target_action is empty")
		}
		row.TargetPropensity = float64(oneIf(action == target))
		l.actions.add(action, target)
	}
	if l.forModel {
		row.Action, row.TargetAction = ope.Text([]byte(action)), ope.Text([]byte(target))
		for _, cell := range l.cells {
			row.Cells[cell.index] = cellOf(cell.Field)
		}
	}
}

func cellOf(field table.Field) ope.Cell {
	text := field.Bytes()
	if len(text) > 0 && text[0]|0x20-'a' >= 26 && len(text) < 32 { // a word or a hash need not be tried as a number
		if x, ok := field.Number(); ok {
			return ope.Number(x)
		}
	}
	return ope.Text(text)
}

// actionCounts has the number of rows in which each action is the target's, or isLogged.
// Past mostActions it gives up, and has the empty action alone.
type actionCounts map[string]int64

const (
	isLogged    = -1
	mostActions = 100_000
)

func (c actionCounts) add(action, target string) {
	if c[action] != isLogged {
		c[action] = isLogged
	}
	if action != target && c[target] != isLogged {
		c[target]++
	}
}

func (c actionCounts) merge(other actionCounts) {
	if _, gaveUp := c[""]; gaveUp || len(c) > mostActions {
		clear(c)
		c[""] = isLogged
		return
	}
	for action, rows := range other {
		if rows == isLogged || c[action] == isLogged {
			c[action] = isLogged
		} else {
			c[action] += rows
		}
	}
}

// neverLogged counts the rows whose target action the log lacks, and names the commonest such action.
func (c actionCounts) neverLogged() (rows int64, commonest string) {
	for action, n := range c {
		if n == isLogged {
			continue
		}
		if rows += n; cmp.Or(cmp.Compare(n, c[commonest]), strings.Compare(commonest, action)) > 0 {
			commonest = action
		}
	}
	return rows, commonest
}
