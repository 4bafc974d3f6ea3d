package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/artifact"
	"github.com/adloop/adloop/internal/table"
)

// A hashedModel is a logistic regression or a factorisation machine over the hashes of a row's values.
type hashedModel struct {
	schema  *ctrSchema
	learner *ctr.Learner
	digest  hashedDigest

	salts  []uint64  // by column
	values []float32 // by column
	fields int       // how many of a row's features interact
	width  int       // how many it has
}

// weekdayValue makes a weekday slow to earn a weight. A log has few of each, so it would take one day's luck for a rule.
const weekdayValue = 0.1

func layOutHashed(schema *ctrSchema) *hashedModel {
	m := &hashedModel{schema: schema, digest: hashedDigest{Importance: make([]float64, len(schema.Columns))}}
	for _, c := range schema.Columns {
		m.salts = append(m.salts, ctr.Hash(0, []byte(table.NameKey(c.Name))))
		if m.values = append(m.values, 1); c.Kind == weekdayKind {
			m.values[len(m.values)-1] = weekdayValue
		}
		m.fields += 1 + int(oneIf(c.Kind == numberKind && c.Codes))
		m.width += int(oneIf(c.Kind == numberKind))
	}
	m.width += m.fields
	return m
}

// newHashed returns the model that the flags ask for, with nothing learned.
func newHashed(schema *ctrSchema, f *ctrFlags, seed uint64) (m *hashedModel, err error) {
	m = layOutHashed(schema)
	options := ctr.LearnerOptions{Bits: f.bits, L2: f.l2, Seed: seed}
	if f.model == fmModel {
		if options.Fields = m.fields; m.fields > ctr.MaxFields {
			return nil, ad.Errorf(ad.Invalid, "--model fm takes up to %d columns, counting those of whole numbers twice, not %d; use --ignore, or --model logistic", ctr.MaxFields, m.fields)
		}
	}
	m.learner, err = ctr.NewLearner(options)
	return m, err
}

// bandsPerUnit is how finely a number's scale is cut into categories.
const bandsPerUnit = 3

// encode sets a row's m.width features. The first is that of each column: its category, or its number's band.
// Then come the very values of numbers that could be codes, and last the numbers as slopes.
func (m *hashedModel) encode(row *ctrRow, features []ctr.Feature) {
	mask, code, slope := uint32(len(m.learner.Weights)-1), len(m.salts), m.fields
	for i, salt := range m.salts {
		features[i] = ctr.Feature{Index: uint32(ctr.Hash(salt, row.cells[i])) & mask, Value: m.values[i]}
	}
	for i := 0; slope < m.width; i++ {
		c, x, salt := &m.schema.Columns[i], row.numbers[i], m.salts[i]
		if c.Kind != numberKind {
			continue
		}
		scaled, exact := 0.0, uint64(math.MaxUint64)
		if !math.IsNaN(x) {
			scaled, exact = c.scaled(x), math.Float64bits(x+0)
			features[i].Index = uint32(ctr.HashNumber(salt+1, uint64(int64(band(scaled))))) & mask
		}
		if c.Codes {
			features[code] = ctr.Feature{Index: uint32(ctr.HashNumber(salt+2, exact)) & mask, Value: 1}
			code++
		}
		features[slope] = ctr.Feature{Index: uint32(ctr.HashNumber(salt+3, 0)) & mask, Value: float32(scaled)}
		slope++
	}
}

func band(scaled float64) float64 { return math.Round(bandsPerUnit * scaled) }

func (m *hashedModel) predictor() func(*ctrRow, []float64) {
	features, predict := make([]ctr.Feature, m.width), m.learner.Predictor()
	return func(row *ctrRow, probabilities []float64) {
		m.encode(row, features)
		m.spread(predict(features), probabilities)
	}
}

func (m *hashedModel) spread(positive float64, probabilities []float64) {
	probabilities[m.schema.Positive], probabilities[1-m.schema.Positive] = positive, 1-positive
}

// marshal writes the digest's JSON and the learner.
func (m *hashedModel) marshal() ([]byte, error) {
	head, headErr := json.Marshal(&m.digest)
	body, bodyErr := artifact.PayloadOf(m.learner)
	return joinHead(head, body), cmp.Or(headErr, bodyErr)
}

func loadHashed(schema *ctrSchema, data []byte) (*hashedModel, error) {
	m := layOutHashed(schema)
	m.learner = &ctr.Learner{}
	body, err := splitHead(data, &m.digest)
	if err == nil {
		err = m.learner.UnmarshalBinary(body)
	}
	if fields := m.learner.Options().Fields; err == nil && (len(schema.Classes) != 2 || fields != 0 && fields != m.fields || len(m.digest.Importance) != len(schema.Columns)) {
		err = errors.New("its weights do not fit its columns")
	}
	return m, err
}

// A hashedPart is some consecutive rows, encoded.
type hashedPart struct {
	features []ctr.Feature
	classes  []int
	weights  []float64
	examples []exampleRow
}

// A hashedPass is one pass over a file, or over a partition of one.
type hashedPass struct {
	// The first trainRows rows are learned from. score, if set, is called for the others.
	trainRows int
	score     func(probabilities []float64, class int, weight float64)
	// exampleShare of the training rows are kept in examples, for explain.
	exampleShare float64
	// tick, if set, is called now and then, and its error ends the pass.
	tick func() error

	// The results: how many rows were read, and the training rows' weights by class.
	rows         int
	classWeights [2]float64
	examples     []exampleRow
}

// learn goes on from the model's weights with the rows of a reader that was opened with schema.wanted(true).
// Threads read and hash the rows and one takes the steps, so their number does not change the result.
func (m *hashedModel) learn(r *table.Reader, threads int, pass *hashedPass) error {
	spare := sync.Pool{New: func() any { return &hashedPart{} }}
	probabilities := make([]float64, 2)
	return table.InParts(r, threads, func(reader *table.Reader) *hashedPart {
		part := spare.Get().(*hashedPart)
		m.readPart(reader, part, pass.exampleShare)
		return part
	}, func(part *hashedPart) error {
		defer spare.Put(part)
		for _, example := range part.examples {
			if example.place < pass.trainRows-pass.rows {
				pass.examples = append(pass.examples, example)
			}
		}
		for i, class := range part.classes {
			if ahead := i + 3; ahead < len(part.classes) {
				m.learner.Expect(part.features[ahead*m.width:][:m.width])
			}
			e := ctr.Example{Features: part.features[i*m.width:][:m.width], Label: float64(oneIf(class == m.schema.Positive)), Weight: part.weights[i]}
			if pass.rows++; pass.rows <= pass.trainRows {
				m.learner.Learn(e)
				pass.classWeights[class] += e.Weight
			} else if pass.score != nil {
				m.spread(m.learner.Predict(e.Features), probabilities)
				pass.score(probabilities, class, e.Weight)
			}
		}
		if pass.tick == nil {
			return nil
		}
		return pass.tick()
	})
}

func (m *hashedModel) readPart(r *table.Reader, part *hashedPart, exampleShare float64) {
	*part = hashedPart{part.features[:0], part.classes[:0], part.weights[:0], part.examples[:0]}
	for rows := m.schema.rowsOf(r, true); rows.next(); {
		at := len(part.features)
		part.features = slices.Grow(part.features, m.width)[:at+m.width]
		m.encode(&rows.ctrRow, part.features[at:])
		if lot := ctr.HashNumber(0, uint64(r.Line())); float64(lot>>11)/(1<<53) < exampleShare && rows.weight > 0 {
			part.examples = append(part.examples, m.newExample(&rows.ctrRow, len(part.classes)))
		}
		part.classes, part.weights = append(part.classes, rows.class), append(part.weights, rows.weight)
	}
}

// resumedModel returns the model that --resume names, or nil, and takes from it the flags that were not given.
func (a *app) resumedModel(ctx context.Context, f *ctrFlags) (*ctrSaved, error) {
	if f.resume == "" {
		return nil, nil
	}
	saved, err := readCTRModel(ctx, f.resume)
	switch {
	case err != nil:
		return nil, err
	case saved.Kind == treeModel:
		return nil, ad.Errorf(ad.Invalid, "%s holds a tree, which cannot go on learning; train it again on all the rows", f.resume)
	case f.given("model") && f.model != saved.Kind:
		return nil, ad.Errorf(ad.Invalid, "%s holds the model %s, not %s", f.resume, saved.Kind, f.model)
	}
	if f.model = saved.Kind; !f.given("label") {
		f.label = saved.Schema.Label
	}
	if !f.given("weight") {
		f.weight = saved.Schema.Weight
	}
	return saved, nil
}

// trainHashed fills in the run, and scores the holdout if there is one.
func (a *app) trainHashed(ctx context.Context, data *ctrData, f *ctrFlags, resumed *ctrSaved, run *ctrRun) (err error) {
	var m *hashedModel
	if run.ClassWeights = make([]float64, 2); resumed != nil {
		m, run.ClassWeights = resumed.model.(*hashedModel), resumed.ClassWeights
	} else if m, err = newHashed(data.schema, f, a.seed); err != nil {
		return err
	}
	run.model = m
	progress, finish := a.progress("training")
	defer finish()
	for done := range f.passes {
		pass := &hashedPass{trainRows: data.trainRows}
		pass.tick = func() error {
			progress((float64(done) + float64(pass.rows)/float64(data.allRows)) / float64(f.passes))
			return ctx.Err()
		}
		last := done == f.passes-1
		if last {
			pass.exampleShare = m.exampleShare(data.trainRows)
			pass.score = func(probabilities []float64, class int, weight float64) {
				if run.scores == nil {
					run.Threshold = m.learner.Threshold()
					run.scores = run.newTally()
				}
				run.scores.Add(probabilities, class, weight)
			}
		}
		r, err := data.open(ctx)
		if err != nil {
			return err
		}
		if err := errors.Join(m.learn(r, a.threads, pass), r.Close()); err != nil {
			return err
		} else if pass.rows < data.allRows {
			return data.changed()
		}
		if last {
			m.explain(pass.examples)
			run.Threshold = m.learner.Threshold()
			run.ClassWeights[0] += pass.classWeights[0]
			run.ClassWeights[1] += pass.classWeights[1]
		}
	}
	return nil
}
