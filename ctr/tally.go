package ctr

import (
	"bytes"
	"encoding/gob"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Decider turns the probabilities of classes into a prediction.
type Decider struct {
	// Positive is the class of interest among two, or -1 if there are more.
	Positive int
	// Threshold is the probability from which Positive is predicted. At 0 the likeliest class is, and the first in a tie.
	Threshold float64
}

// Decide returns the predicted class.
func (d Decider) Decide(probabilities []float64) (class int) {
	if d.Threshold > 0 && d.Positive >= 0 {
		if probabilities[d.Positive] >= d.Threshold {
			return d.Positive
		}
		return 1 - d.Positive
	}
	for i, p := range probabilities {
		if p > probabilities[class]+1e-9 { // sums of fractional rows differ by rounding
			class = i
		}
	}
	return class
}

// A Tally scores predictions one at a time, in a fixed amount of memory.
type Tally struct {
	decider Decider
	sums    tallySums
	curves  []Curve // of each class against the others; of two classes, only the positive one's is used
}

type tallySums struct {
	Rows                       int
	Loss, Likeliest, Predicted float64
	Confusion                  []float64
	Unseen                     []float64 // the weights of the rows of UnseenClass, by predicted class
}

// UnseenClass is the class of a row whose label the model has never seen. Such a row counts as a wrong prediction.
// The log loss, which it would make infinite, and the confusion matrix leave it out.
const UnseenClass = -1

// NewTally returns an empty tally for two or more classes.
func NewTally(classes int, d Decider) *Tally {
	t := &Tally{decider: d, sums: tallySums{Confusion: make([]float64, classes*classes), Unseen: make([]float64, classes)}, curves: make([]Curve, classes)}
	for i := range t.curves {
		t.curves[i].coarse = classes > 16
	}
	return t
}

// Add scores one row: the probability of each class, and the class that it has.
func (t *Tally) Add(probabilities []float64, class int, weight float64) {
	t.sums.Rows++
	if predicted := t.decider.Decide(probabilities); class == UnseenClass {
		t.sums.Unseen[predicted] += weight
	} else {
		t.sums.Loss += weight * surprise(probabilities[class])
		t.sums.Confusion[class*len(t.curves)+predicted] += weight
	}
	if (Decider{}).Decide(probabilities) == class {
		t.sums.Likeliest += weight
	}
	for i, p := range probabilities {
		if i == t.decider.Positive {
			t.sums.Predicted += weight * p
		} else if t.decider.Positive >= 0 {
			continue
		}
		if i == class {
			t.curves[i].Add(p, weight, 0)
		} else {
			t.curves[i].Add(p, 0, weight)
		}
	}
}

// Rows returns how many rows were added.
func (t *Tally) Rows() int { return t.sums.Rows }

// Curve returns that of a class against the others. Of two classes, only the positive one has any.
func (t *Tally) Curve(class int) *Curve { return &t.curves[class] }

type storedTally struct {
	Sums   tallySums
	Curves [][]storedBin
}

// Export returns the tally's sums, for Import in another process of the same program.
func (t *Tally) Export() ([]byte, error) {
	stored := storedTally{Sums: t.sums}
	for class := range t.curves {
		stored.Curves = append(stored.Curves, t.curves[class].stored())
	}
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(stored)
	return out.Bytes(), err
}

// Import adds the sums that a tally of the same classes and decider exported.
func (t *Tally) Import(data []byte) error {
	var stored storedTally
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&stored); err != nil {
		return err
	}
	fits := len(stored.Sums.Confusion) == len(t.sums.Confusion) && len(stored.Sums.Unseen) == len(t.curves) && len(stored.Curves) == len(t.curves)
	for class := 0; fits && class < len(t.curves); class++ {
		fits = t.curves[class].addStored(stored.Curves[class])
	}
	if !fits {
		return errors.New("ctr: the tally is of another model")
	}
	t.sums.Rows += stored.Sums.Rows
	t.sums.Loss += stored.Sums.Loss
	t.sums.Likeliest += stored.Sums.Likeliest
	t.sums.Predicted += stored.Sums.Predicted
	floats.Add(t.sums.Confusion, stored.Sums.Confusion)
	floats.Add(t.sums.Unseen, stored.Sums.Unseen)
	return nil
}

// Scores judge a model's predictions. All are weighted, and NaN where the rows cannot tell.
// Of more than two classes, those that concern one class are the mean over the classes that occur.
type Scores struct {
	LogLoss, AUC                    float64
	Accuracy, Precision, Recall, F1 float64
	// LikeliestAccuracy is that of always predicting the likeliest class, whatever the threshold.
	LikeliestAccuracy float64
	// Calibration is the predicted over the observed number of positives, for two classes.
	Calibration float64
	// CalibrationError is the mean gap between predicted and observed rate, in ten groups of rows.
	CalibrationError float64
	// UnseenShare is that of the rows of UnseenClass.
	UnseenShare float64
	// Confusion sums the weights by true class, then by predicted class.
	Confusion [][]float64
}

// Scores returns those of the rows so far.
func (t *Tally) Scores() Scores {
	seen, unseen := floats.Sum(t.sums.Confusion), floats.Sum(t.sums.Unseen)
	total := seen + unseen
	s := Scores{LogLoss: t.sums.Loss / seen, UnseenShare: unseen / total, LikeliestAccuracy: t.sums.Likeliest / total, Calibration: math.NaN()}
	s.Confusion = slices.Collect(slices.Chunk(slices.Clone(t.sums.Confusion), len(t.curves)))
	classes := 0.0
	for class, row := range s.Confusion {
		right, actual, called := row[class], floats.Sum(row), t.sums.Unseen[class]
		s.Accuracy += right / total
		if class == t.decider.Positive {
			s.Calibration = t.sums.Predicted / actual
		} else if t.decider.Positive >= 0 || actual == 0 {
			continue
		}
		for _, other := range s.Confusion {
			called += other[class]
		}
		if classes++; right > 0 {
			s.Precision, s.Recall, s.F1 = s.Precision+right/called, s.Recall+right/actual, s.F1+2*right/(called+actual)
		}
		s.AUC += t.curves[class].AUC()
		for _, g := range t.curves[class].Calibration(10) {
			s.CalibrationError += g.Weight / total * math.Abs(g.Predicted-g.Observed)
		}
	}
	for _, sum := range []*float64{&s.Precision, &s.Recall, &s.F1, &s.AUC, &s.CalibrationError} {
		*sum /= classes
	}
	return s
}

// Constant returns the scores, on the same rows, of the model that gives every row the classes' shares
// of classWeights and predicts the heaviest.
func (t *Tally) Constant(classWeights []float64) Scores {
	shares := floats.ScaleTo(make([]float64, len(classWeights)), 1/floats.Sum(classWeights), classWeights)
	constant := NewTally(len(shares), Decider{Positive: t.decider.Positive})
	for class, row := range t.Scores().Confusion {
		constant.Add(shares, class, floats.Sum(row))
	}
	constant.Add(shares, UnseenClass, floats.Sum(t.sums.Unseen))
	return constant.Scores()
}
