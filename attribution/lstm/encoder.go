package lstm

import (
	"cmp"
	"math"
	"slices"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/stats"
	"github.com/adloop/adloop/internal/vec"
)

// An encoder turns sequences into one vector each: an LSTM reads a sequence, and attention that
// decays with age averages its hidden states.
//
// Rows are packed step by step, longest sequence first. The sequences that reach a step are thus
// the first rows of the step before, and no work goes on padding.
type encoder struct {
	lengths     []int // of each sequence, at least 1
	order, rank []int // the sequences from longest to shortest, and each one's place among them
	starts      []int // each step's first row, and then the number of rows

	// The caller fills these after arrange.
	input vec.Matrix
	age   []float32

	gates, state, hidden, keys vec.Matrix
	score, attention           []float32
	output                     vec.Matrix // a row for each sequence
	zero                       []float32  // the state before the first step

	// The caller fills these after forward.
	dOutput vec.Matrix
	dScore  []float32

	dHidden, dState, dKeys, earlier, dInput vec.Matrix
}

// arrange lays out rows of so many inputs for e.lengths.
func (e *encoder) arrange(inputs int) {
	e.order, e.rank = zeroed(e.order, len(e.lengths)), zeroed(e.rank, len(e.lengths))
	for i := range e.order {
		e.order[i] = i
	}
	slices.SortFunc(e.order, func(a, b int) int { return cmp.Or(e.lengths[b]-e.lengths[a], a-b) })
	for place, sequence := range e.order {
		e.rank[sequence] = place
	}
	e.starts = append(e.starts[:0], 0)
	for live := len(e.order); live > 0; {
		if step := len(e.starts) - 1; step < e.lengths[e.order[live-1]] {
			e.starts = append(e.starts, e.starts[step]+live)
		} else {
			live--
		}
	}
	rows := e.starts[len(e.starts)-1]
	e.input.Reset(rows, inputs)
	e.age, e.score, e.attention = zeroed(e.age, rows), zeroed(e.score, rows), zeroed(e.attention, rows)
}

func (e *encoder) row(sequence, step int) int { return e.starts[step] + e.rank[sequence] }

// step returns the first row of a step and the number of sequences that reach it.
func (e *encoder) step(t int) (first, n int) { return e.starts[t], e.starts[t+1] - e.starts[t] }

// stateBefore returns the cell state with which the sequence of rank i enters step t.
func (e *encoder) stateBefore(t, i int) []float32 {
	if t == 0 {
		return e.zero
	}
	return e.state.Row(e.starts[t-1] + i)
}

func (e *encoder) forward(w *encoderWeights) {
	e.read(w)
	e.attend(w)
}

func (e *encoder) read(w *encoderWeights) {
	rows, size := e.input.Rows, w.key.Rows
	e.zero = zeroed(e.zero, size)
	e.gates.Resize(rows, 4*size)
	e.state.Resize(rows, size)
	e.hidden.Resize(rows, size)
	for t := range len(e.starts) - 1 {
		first, n := e.step(t)
		gates := e.gates.Slice(first, n)
		clear(gates.Data)
		vec.MulAdd(gates, e.input.Slice(first, n), w.input)
		if t > 0 {
			vec.MulAdd(gates, e.hidden.Slice(e.starts[t-1], n), w.recurrent)
		}
		for i := range n {
			vec.Cell(e.stateBefore(t, i), gates.Row(i), e.state.Row(first+i), e.hidden.Row(first+i))
		}
	}
}

func (e *encoder) attend(w *encoderWeights) {
	e.keys.Resize(e.hidden.Rows, e.hidden.Cols)
	for r := range e.score {
		copy(e.keys.Row(r), w.keyBias.Data)
	}
	vec.MulAdd(e.keys, e.hidden, w.key)
	for r := range e.score {
		vec.Tanh(e.keys.Row(r))
		e.score[r] = vec.Dot(e.keys.Row(r), w.query.Data) + w.scoreBias.Data[0]
	}
	decay := float32(stats.Softplus(float64(w.decay.Data[0])))
	e.output.Reset(len(e.lengths), e.hidden.Cols)
	for s, length := range e.lengths {
		peak, total := float32(math.Inf(-1)), float32(0)
		for t := range length {
			r := e.row(s, t)
			e.attention[r] = e.score[r] - decay*e.age[r]
			peak = max(peak, e.attention[r])
		}
		for t := range length {
			r := e.row(s, t)
			// The floor keeps clear of subnormal numbers, on which processors crawl.
			e.attention[r] = float32(math.Exp(float64(max(e.attention[r]-peak, -30))))
			total += e.attention[r]
		}
		for t := range length {
			r := e.row(s, t)
			e.attention[r] /= total
			vec.AddScaled(e.output.Row(s), e.hidden.Row(r), e.attention[r])
		}
	}
}

// transposes are an encoder's weights as the backward pass reads them.
type transposes struct{ input, recurrent, key vec.Matrix }

func (t *transposes) update(w *encoderWeights) {
	t.input.Transpose(w.input.Slice(0, w.input.Rows-stepInputs))
	t.recurrent.Transpose(w.recurrent)
	t.key.Transpose(w.key)
}

// clearGradients readies dOutput and dScore for the caller.
func (e *encoder) clearGradients() {
	e.dOutput.Reset(e.output.Rows, e.output.Cols)
	e.dScore = zeroed(e.dScore, len(e.score))
}

// backward adds to the gradient g, and leaves the gradient at the learned inputs in dInput.
func (e *encoder) backward(w *encoderWeights, wt *transposes, g *encoderWeights) {
	e.attendBackward(w, wt, g)
	e.readBackward(wt, g)
}

func (e *encoder) attendBackward(w *encoderWeights, wt *transposes, g *encoderWeights) {
	e.dHidden.Reset(e.hidden.Rows, e.hidden.Cols)
	var dDecay float32
	for s, length := range e.lengths {
		dOutput := e.dOutput.Row(s)
		mean := vec.Dot(dOutput, e.output.Row(s))
		for t := range length {
			r := e.row(s, t)
			d := e.attention[r] * (vec.Dot(dOutput, e.hidden.Row(r)) - mean)
			e.dScore[r] += d
			dDecay -= d * e.age[r]
			g.scoreBias.Data[0] += e.dScore[r]
			vec.AddScaled(e.dHidden.Row(r), dOutput, e.attention[r])
		}
	}
	g.decay.Data[0] += dDecay * float32(ctr.Sigmoid(float64(w.decay.Data[0])))
	vec.MulAdd(g.query, vec.RowMatrix(e.dScore), e.keys)
	e.dKeys.Reset(e.keys.Rows, e.keys.Cols)
	vec.MulAddT(e.dKeys, vec.RowMatrix(e.dScore), w.query)
	for r := range e.score {
		vec.TanhBackward(e.dKeys.Row(r), e.keys.Row(r))
		vec.AddScaled(g.keyBias.Row(0), e.dKeys.Row(r), 1)
	}
	vec.MulAddT(g.key, e.hidden, e.dKeys)
	vec.MulAdd(e.dHidden, e.dKeys, wt.key)
}

// readBackward goes back through time, and turns the gates into their gradients.
func (e *encoder) readBackward(wt *transposes, g *encoderWeights) {
	rows, sequences := e.hidden.Rows, len(e.lengths)
	e.dState.Reset(sequences, e.hidden.Cols)
	e.earlier.Resize(rows, e.hidden.Cols)
	for t := len(e.starts) - 2; t >= 0; t-- {
		first, n := e.step(t)
		for i := range n {
			vec.CellBackward(e.stateBefore(t, i), e.gates.Row(first+i), e.state.Row(first+i), e.dHidden.Row(first+i), e.dState.Row(i))
		}
		if t > 0 {
			vec.MulAdd(e.dHidden.Slice(e.starts[t-1], n), e.gates.Slice(first, n), wt.recurrent)
			copy(e.earlier.Slice(first, n).Data, e.hidden.Slice(e.starts[t-1], n).Data)
		}
	}
	vec.MulAddT(g.recurrent, e.earlier.Slice(sequences, rows-sequences), e.gates.Slice(sequences, rows-sequences))
	vec.MulAddT(g.input, e.input, e.gates)
	e.dInput.Reset(rows, wt.input.Cols)
	vec.MulAdd(e.dInput, e.gates, wt.input)
}

// zeroed returns n zeros, in the memory of s if that is large enough.
func zeroed[T any](s []T, n int) []T { return append(s[:0], make([]T, n)...) }
