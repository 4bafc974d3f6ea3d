package lstm

import (
	"math"
	"math/rand/v2"

	"github.com/adloop/adloop/internal/vec"
)

const (
	embeddingSize = 16
	branchSize    = 16 // hidden units of the controls' branch
)

// A step's input is its vector, then the controls' branch if the LSTM sees it, and then these numbers.
const (
	inputBias = iota
	inputStart
	inputAge
	inputFresh
	stepInputs
)

// A shape fixes the sizes of a network.
type shape struct {
	embeddings, controls, hidden int
	// scored networks have attention scores that are fit for credit: their LSTM sees the controls,
	// and each score is itself trained to predict the outcome.
	scored bool
	// visitGap is the longest pause within a visit, in units of the mean age; 0 means no visits.
	visitGap float64
}

// weights are a network's parameters, or their gradients.
type weights struct {
	all     []float32 // every tensor, with the padding between rows
	tensors []tensor

	embedding      vec.Matrix
	visit, journey encoderWeights
	branch         vec.Matrix // from the controls to the branch's hidden units
	branchBias     vec.Matrix
	fromJourney    vec.Matrix // these three and the bias sum to the log odds
	fromBranch     vec.Matrix
	fromControls   vec.Matrix
	bias           vec.Matrix
}

type encoderWeights struct {
	input, recurrent vec.Matrix // to the four gates
	key, keyBias     vec.Matrix // a step's key is tanh(hidden·key + keyBias)
	query, scoreBias vec.Matrix // and its score is key·query + scoreBias
	decay            vec.Matrix // softplus(decay) is the attention lost for each unit of age
}

// A tensor is one of the matrices, with the way it starts and is trained.
type tensor struct {
	*vec.Matrix
	mean, spread float64 // of the first values
	shrinks      bool    // weight decay applies
}

// layout returns weights that have their sizes and as yet no memory.
func (s shape) layout() *weights {
	w := new(weights)
	add := func(m *vec.Matrix, rows, cols int, mean, spread float64, shrinks bool) {
		*m = vec.Matrix{Rows: rows, Cols: cols, Stride: vec.Stride(cols)}
		w.tensors = append(w.tensors, tensor{m, mean, spread, shrinks})
	}
	spread := 1 / math.Sqrt(3*float64(s.hidden))
	addEncoder := func(e *encoderWeights, vector int) {
		add(&e.input, vector+s.branchSeen()+stepInputs, 4*s.hidden, 0, spread, true)
		add(&e.recurrent, s.hidden, 4*s.hidden, 0, spread, true)
		add(&e.key, s.hidden, s.hidden, 0, spread, true)
		add(&e.keyBias, 1, s.hidden, 0, 0, true)
		add(&e.query, 1, s.hidden, 0, spread, true)
		add(&e.scoreBias, 1, 1, 0, 0, false)
		add(&e.decay, 1, 1, -2, 0, false)
	}
	add(&w.embedding, s.embeddings, embeddingSize, 0, 0.3, true)
	if s.visitGap > 0 {
		addEncoder(&w.visit, embeddingSize)
		addEncoder(&w.journey, s.hidden)
	} else {
		addEncoder(&w.journey, embeddingSize)
	}
	add(&w.branch, s.controls, branchSize, 0, 1/math.Sqrt(3*float64(s.controls+1)), true)
	add(&w.branchBias, 1, branchSize, 0, 0.5, false)
	add(&w.fromJourney, 1, s.hidden, 0, spread, true)
	add(&w.fromBranch, 1, branchSize, 0, 0.1, false)
	add(&w.fromControls, 1, s.controls, 0, 0, false)
	add(&w.bias, 1, 1, 0, 0, false)
	return w
}

func (s shape) branchSeen() int {
	if s.scored {
		return branchSize
	}
	return 0
}

func (s shape) zeros() *weights {
	w, size := s.layout(), 0
	for _, t := range w.tensors {
		size += t.Rows * t.Stride
	}
	w.all = make([]float32, size)
	rest := w.all
	for _, t := range w.tensors {
		t.Data, rest = rest[:t.Rows*t.Stride], rest[t.Rows*t.Stride:]
	}
	return w
}

// random returns the weights that training starts from. They predict about logOdds for every journey.
func (s shape) random(rng *rand.Rand, logOdds float64) *weights {
	w := s.zeros()
	for t, row := range w.rows {
		for i := range row {
			row[i] = float32(t.mean + t.spread*rng.NormFloat64())
		}
	}
	w.bias.Data[0] = float32(logOdds)
	for _, e := range w.encoders() {
		e.scoreBias.Data[0] = float32(logOdds)
		forget := e.input.Row(e.input.Rows - stepInputs + inputBias)[s.hidden:][:s.hidden]
		for i := range forget {
			forget[i]++ // so that the LSTM starts out remembering
		}
	}
	return w
}

func (w *weights) encoders() []*encoderWeights {
	if w.visit.input.Rows > 0 {
		return []*encoderWeights{&w.visit, &w.journey}
	}
	return []*encoderWeights{&w.journey}
}

// rows yields every row of every tensor, in the order of the model file.
func (w *weights) rows(yield func(tensor, []float32) bool) {
	for _, t := range w.tensors {
		for i := range t.Rows {
			if !yield(t, t.Row(i)) {
				return
			}
		}
	}
}
