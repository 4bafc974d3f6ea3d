package lstm

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/vec"
)

// What follows is the network again, one journey at a time, in float64 and with no kernel.

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func widen(x []float32) (wide []float64) {
	for _, v := range x {
		wide = append(wide, float64(v))
	}
	return wide
}

func inner(x []float64, w vec.Matrix) (sum float64) {
	for i, v := range x {
		sum += v * float64(w.Data[i])
	}
	return sum
}

// addProduct returns sums + x·w.
func addProduct(sums, x []float64, w vec.Matrix) []float64 {
	for i, v := range x {
		for j, weight := range w.Row(i) {
			sums[j] += v * float64(weight)
		}
	}
	return sums
}

func squash(x []float64) []float64 {
	for i := range x {
		x[i] = math.Tanh(x[i])
	}
	return x
}

func slowEncoder(w *encoderWeights, inputs [][]float64, ages []float64) (output, scores []float64) {
	n := w.key.Rows
	state, hidden, output, total := make([]float64, n), make([]float64, n), make([]float64, n), 0.0
	for t, input := range inputs {
		gates := addProduct(addProduct(make([]float64, 4*n), input, w.input), hidden, w.recurrent)
		for j := range n {
			state[j] = logistic(gates[n+j])*state[j] + logistic(gates[j])*math.Tanh(gates[2*n+j])
			hidden[j] = logistic(gates[3*n+j]) * math.Tanh(state[j])
		}
		scores = append(scores, inner(squash(addProduct(widen(w.keyBias.Row(0)), hidden, w.key)), w.query)+float64(w.scoreBias.Data[0]))
		attention := math.Exp(scores[t] - math.Log1p(math.Exp(float64(w.decay.Data[0])))*ages[t])
		for j := range n {
			output[j] += attention * hidden[j]
		}
		total += attention
	}
	for j := range n {
		output[j] /= total
	}
	return output, scores
}

func slowNetwork(n *network, s sample) (logOdds, loss float64) {
	controls := make([]float64, n.controls)
	for _, f := range s.controls {
		controls[f.Index] = float64(f.Value)
	}
	branch := squash(addProduct(widen(n.branchBias.Row(0)), controls, n.branch))
	seen := branch[:n.branchSeen()]
	input := func(vector []float64, age float64) []float64 {
		return slices.Concat(vector, seen, []float64{1, 0, math.Log(1+4*age) - 1.3, 1 / (1 + 100*age)})
	}
	surprise := func(logOdds float64) float64 {
		p, y := logistic(logOdds), float64(s.label)
		return -float64(s.weight) * (y*math.Log(p) + (1-y)*math.Log(1-p))
	}
	inputs := [][]float64{slices.Concat(make([]float64, n.journey.input.Rows-len(seen)-4), seen, []float64{1, 1, 0, 0})}
	ages, extra := []float64{0}, 0.0
	var visit [][]float64
	var visitAges []float64
	for i, t := range s.touches {
		vector, age := widen(n.embedding.Row(int(t.embedding))), float64(t.age)
		if n.visitGap > 0 {
			visit, visitAges = append(visit, input(vector, age)), append(visitAges, age)
			if i+1 < len(s.touches) && age-float64(s.touches[i+1].age) <= n.visitGap {
				continue
			}
			var scores []float64
			vector, scores = slowEncoder(&n.visit, visit, visitAges)
			for _, score := range scores {
				extra += surprise(score) / float64(len(s.touches))
			}
			visit, visitAges = nil, nil
		}
		inputs, ages = append(inputs, input(vector, age)), append(ages, age)
	}
	output, scores := slowEncoder(&n.journey, inputs, ages)
	for _, score := range scores[1:] {
		extra += surprise(score) / float64(len(scores)-1)
	}
	logOdds = float64(n.bias.Data[0]) + inner(output, n.fromJourney) + inner(branch, n.fromBranch) + inner(controls, n.fromControls)
	if loss = surprise(logOdds); n.scored {
		loss += extra
	}
	return logOdds, loss
}

// randomNetwork has weights large enough that nothing in it is nearly linear or nearly zero.
func randomNetwork(rng *rand.Rand, s shape) *network {
	n := &network{shape: s, weights: s.zeros()}
	for _, row := range n.rows {
		for i := range row {
			row[i] = float32(0.4 * rng.NormFloat64())
		}
	}
	n.transpose()
	return n
}

func randomSample(rng *rand.Rand, s shape, length int) sample {
	j := sample{touches: make([]touch, length), label: float32(rng.IntN(3)) / 2, weight: 0.5 + rng.Float32()}
	age := rng.Float32()
	for i := range slices.Backward(j.touches) {
		j.touches[i] = touch{int32(rng.IntN(s.embeddings)), age}
		age += []float32{0.01, 0.4}[rng.IntN(2)]
	}
	for i := rng.IntN(2); i < s.controls; i += 2 {
		j.controls = append(j.controls, ctr.Feature{Index: uint32(i), Value: rng.Float32()})
	}
	return j
}

func TestEveryGradientAgreesWithDifferences(t *testing.T) {
	for option := range 8 {
		s := shape{embeddings: 3, hidden: 3 + option%3, controls: 3 * (option & 1), scored: option&2 > 0, visitGap: 0.1 * float64(option>>2)}
		t.Run(fmt.Sprintf("%+v", s), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, uint64(option)))
			n, g := randomNetwork(rng, s), s.zeros()
			var samples []sample
			for _, length := range []int{2, 0, 7, 1, 4} {
				samples = append(samples, randomSample(rng, s, length))
			}
			slowLoss := func() (sum float64) {
				for _, s := range samples {
					_, loss := slowNetwork(n, s)
					sum += loss
				}
				return sum
			}
			p := pass{net: n}
			p.forward([]sample{randomSample(rng, s, 30)}) // leaves its numbers in the pass's memory
			p.backward(s.zeros())
			p.forward(samples)
			p.backward(g)
			losses := make([]float64, len(samples))
			p.addLosses(losses)
			if got, want := floats.Sum(losses), slowLoss(); math.Abs(got-want) > 1e-4 {
				t.Fatalf("the loss is %v, want %v", got, want)
			}
			for k, tensor := range n.tensors {
				for i := range tensor.Data {
					got, x := float64(g.tensors[k].Data[i]), tensor.Data[i]
					want := 0.0 // in the padding
					if above, below := x+1e-4, x-1e-4; i%tensor.Stride < tensor.Cols {
						tensor.Data[i] = above
						want = slowLoss()
						tensor.Data[i] = below
						want = (want - slowLoss()) / float64(above-below)
						tensor.Data[i] = x
					}
					if !(math.Abs(got-want) <= 2e-5+1e-4*math.Abs(want)) {
						t.Fatalf("tensor %d, number %d: the gradient is %v, want %v", k, i, got, want)
					}
				}
			}
		})
	}
}

func TestAdamTakesTheTextbookSteps(t *testing.T) {
	s := shape{embeddings: 1, hidden: 1}
	a, w, g := adam{mean: s.zeros(), square: s.zeros()}, s.zeros(), s.zeros()
	w.bias.Data[0], w.embedding.Data[0] = 1, 1
	free, shrinking, mean, square := 1.0, 1.0, 0.0, 0.0
	for i, d := range []float64{0.5, -2, 0.25} {
		g.bias.Data[0], g.embedding.Data[0] = float32(d), float32(d)
		a.step(w, g, 0.1, 0.5)
		mean, square = 0.9*mean+0.1*d, 0.999*square+0.001*d*d
		move := 0.1 * mean / (1 - math.Pow(0.9, float64(i+1))) / math.Sqrt(square/(1-math.Pow(0.999, float64(i+1))))
		free, shrinking = free-move, 0.95*shrinking-move
	}
	if math.Abs(float64(w.bias.Data[0])-free) > 1e-5 || math.Abs(float64(w.embedding.Data[0])-shrinking) > 1e-5 {
		t.Errorf("got %v and %v, want %v and %v", w.bias.Data[0], w.embedding.Data[0], free, shrinking)
	}
}
