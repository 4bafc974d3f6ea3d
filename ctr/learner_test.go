package ctr

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/adloop/adloop/internal/artifact"
)

func newTestLearner(t testing.TB, o LearnerOptions) *Learner {
	t.Helper()
	l, err := NewLearner(o)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// clickLog draws rows of five fields with eight values each, whose log odds are logit.
func clickLog(seed uint64, rows int, logit func(values []int) float64) (examples []Example) {
	rng := rand.New(rand.NewPCG(seed, 0))
	for range rows {
		e, values := Example{Weight: 1}, make([]int, 5)
		for field := range values {
			values[field] = rng.IntN(8)
			e.Features = append(e.Features, Feature{uint32(8*field + values[field]), 1})
		}
		if rng.Float64() < Sigmoid(logit(values)) {
			e.Label = 1
		}
		examples = append(examples, e)
	}
	return examples
}

func additive(v []int) float64 { return -3 + 0.3*float64(v[0]) - 0.5*float64(v[1]%2) }

func learnAll(l *Learner, examples []Example) *Learner {
	for _, e := range examples {
		l.Learn(e)
	}
	return l
}

func lossOn(t *testing.T, predict func([]Feature) float64, examples []Example) float64 {
	var probabilities, labels []float64
	for _, e := range examples {
		probabilities, labels = append(probabilities, predict(e.Features)), append(labels, e.Label)
	}
	loss, err := LogLoss(probabilities, labels, nil)
	if err != nil {
		t.Fatal(err)
	}
	return loss
}

func TestOnePassComesCloseToTheExactFit(t *testing.T) {
	train, test := clickLog(1, 50_000, additive), clickLog(2, 20_000, additive)
	// Nine in ten of the other rows are left out, and weights make up for them.
	var thinned []Example
	for i, e := range train {
		if e.Label == 0 {
			e.Weight = 10 * float64(1-min(i%10, 1))
		}
		thinned = append(thinned, e)
	}
	for name, examples := range map[string][]Example{"plain": train, "weighted": thinned} {
		exact, err := Fit(examples, Options{Size: 256, L2: DefaultL2})
		if err != nil {
			t.Fatal(err)
		}
		l := learnAll(newTestLearner(t, LearnerOptions{Bits: 8}), examples)
		if got, want := lossOn(t, l.Predict, test), lossOn(t, exact.Predict, test); math.Abs(got-want) > 0.002 {
			t.Errorf("%s: the log loss is %.5f, and the exact fit's %.5f", name, got, want)
		}
	}
}

func TestOnlyTheRatiosOfWeightsMatter(t *testing.T) {
	examples := clickLog(1, 2000, additive)
	want := learnAll(newTestLearner(t, LearnerOptions{Bits: 8}), examples).Predict(examples[0].Features)
	for _, weight := range []float64{1e-90, 1e90} {
		for i := range examples {
			examples[i].Weight = weight
		}
		if got := learnAll(newTestLearner(t, LearnerOptions{Bits: 8}), examples).Predict(examples[0].Features); math.Abs(got-want) > 1e-6 {
			t.Errorf("with weights of %g the probability is %v, not %v", weight, got, want)
		}
	}
}

func TestOneHeavyRowTakesABoundedStep(t *testing.T) {
	l := learnAll(newTestLearner(t, LearnerOptions{Bits: 8}), clickLog(1, 5000, func([]int) float64 { return -7 }))
	heavy := Example{Features: []Feature{{200, 1}}, Label: 1, Weight: 1000}
	if l.Learn(heavy); l.Weights[200] <= 0 || l.Weights[200] > longestStep*1.001 {
		t.Errorf("its weight became %v", l.Weights[200])
	}
}

func TestFactorsLearnWhatNoWeightCan(t *testing.T) {
	matching := func(v []int) float64 { return 1.5 - 3*float64((v[0]+v[3])%2) }
	train, test := clickLog(1, 40_000, matching), clickLog(2, 10_000, matching)
	p := Sigmoid(1.5)
	best := -p*math.Log(p) - (1-p)*math.Log(1-p)
	if loss := lossOn(t, learnAll(newTestLearner(t, LearnerOptions{Bits: 10}), train).Predict, test); loss < 0.69 {
		t.Errorf("logistic regression has a log loss of %.4f, below chance", loss)
	}
	l := learnAll(newTestLearner(t, LearnerOptions{Bits: 10, Fields: 5}), train)
	if loss := lossOn(t, l.Predictor(), test); loss > best+0.015 {
		t.Errorf("the log loss is %.4f, and the least possible %.4f", loss, best)
	}
	interactions := l.Interactions(test)
	unexplained := func(features []Feature) float64 {
		rest := l.Logit(features) - l.Logistic.Logit(features)
		interactions(features, func(i, j int, term float64) {
			if rest -= term; (math.Abs(term) > 1) != (i == 0 && j == 3) {
				t.Errorf("fields %d and %d add %.2f", i, j, term)
			}
		})
		return rest
	}
	wantNear(t, "what the terms leave unexplained", unexplained(test[0].Features), unexplained(test[1].Features), 1e-4)
}

func saved(t testing.TB, l *Learner) []byte {
	t.Helper()
	data, err := l.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestGoingOnFromASavedLearnerEqualsOneRun(t *testing.T) {
	examples := clickLog(1, 3000, additive)
	for _, fields := range []int{0, 3, 5} {
		options := LearnerOptions{Bits: 9, Fields: fields, Seed: 7}
		l := newTestLearner(t, options)
		for some := range slices.Chunk(examples, 701) {
			data := saved(t, l)
			if l = new(Learner); l.UnmarshalBinary(data) != nil {
				t.Fatal("a saved learner was refused")
			}
			learnAll(l, some)
		}
		if !bytes.Equal(saved(t, l), saved(t, learnAll(newTestLearner(t, options), examples))) {
			t.Errorf("with %d fields, the models differ", fields)
		}
	}
}

func TestKernelsAgreeWithPortableOnes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	random := func(n int) []vector {
		vectors := make([]vector, n)
		for i := range n * factors {
			vectors[i/factors][i%factors] = float32(rng.NormFloat64())
		}
		return vectors
	}
	near := func(a, b vector) bool {
		return slices.EqualFunc(a[:], b[:], func(x, y float32) bool { return math.Abs(float64(x-y)) < 1e-4 })
	}
	for n := 1; n < 30; n++ {
		vectors, matrix, got, want := random(n), make([]float32, n*n), random(n), random(n)
		slots, squares := make([]int32, n), make([]float32, n)
		for i := range n {
			slots[i], squares[i] = int32(rng.IntN(n+1)-1), 1
			for j := range i {
				matrix[i*n+j] = rng.Float32()
				matrix[j*n+i] = matrix[i*n+j]
			}
		}
		if a, b := mix(got, matrix, vectors), mixPortable(want, matrix, vectors); math.Abs(float64(a-b)) > 1e-3 || !slices.EqualFunc(got, want, near) {
			t.Errorf("the sums of %d vectors differ", n)
		}
		copy(got, want)
		stepVectors(got, slices.Clone(squares), slots, vectors, 0.3, 0.2)
		if stepVectorsPortable(want, squares, slots, vectors, 0.3, 0.2); !slices.EqualFunc(got, want, near) {
			t.Errorf("the steps of %d vectors differ", n)
		}
	}
}

func TestHashSpreadsSimilarTexts(t *testing.T) {
	seen := map[uint32]bool{}
	for seed := range uint64(10) {
		for i := range int64(5000) {
			seen[uint32(Hash(Hash(0, []byte{'C', byte('0' + seed)}), strconv.AppendInt(nil, i*i*i, 10)))&(1<<20-1)] = true
		}
	}
	// Of 50,000 random draws from 2^20, 48,827 ± 33 are distinct.
	if len(seen) < 48_650 {
		t.Errorf("only %d hashes are distinct", len(seen))
	}
}

func TestHashIgnoresOnlyTheCaseOfLetters(t *testing.T) {
	for a := range 256 {
		for b := range 256 {
			same := a == b || a|0x20 == b|0x20 && a|0x20 >= 'a' && a|0x20 <= 'z'
			if got := Hash(1, bytes.Repeat([]byte{byte(a)}, 11)) == Hash(1, bytes.Repeat([]byte{byte(b)}, 11)); got != same {
				t.Fatalf("bytes %#x and %#x: equal hashes is %v", a, b, got)
			}
		}
	}
}

func FuzzUnmarshalLearner(f *testing.F) {
	examples := clickLog(1, 300, additive)
	f.Add(artifact.Payload(saved(f, learnAll(newTestLearner(f, LearnerOptions{Bits: 8}), examples[:5]))))
	f.Add(artifact.Payload(saved(f, learnAll(newTestLearner(f, LearnerOptions{Bits: 8, Fields: 2}), examples[:100]))))
	f.Fuzz(func(t *testing.T, data []byte) {
		var l Learner
		if l.UnmarshalBinary(data) != nil {
			return
		}
		e := Example{Features: slices.Repeat(examples[0].Features, MaxFields), Weight: 1}
		if p := l.Learn(e); !(p >= 0 && p <= 1) {
			t.Errorf("the probability is %v", p)
		}
		l.Threshold()
	})
}

func BenchmarkLearn(b *testing.B) {
	examples := clickLog(1, 10_000, additive)
	for name, fields := range map[string]int{"logistic": 0, "fm": 5} {
		b.Run(name, func(b *testing.B) {
			l := newTestLearner(b, LearnerOptions{Fields: fields})
			for i := 0; b.Loop(); i++ {
				l.Learn(examples[i%len(examples)])
			}
		})
	}
}

func TestALabelOutOfRangeDoesNotSpoilTheModel(t *testing.T) {
	l, err := NewLearner(LearnerOptions{Bits: 8})
	if err != nil {
		t.Fatal(err)
	}
	for _, label := range []float64{-1, 2, math.NaN()} {
		func() {
			defer func() {
				if recover() == nil || l.Predict(nil) != 0.5 {
					t.Errorf("the label %g was learned", label)
				}
			}()
			l.Learn(Example{Label: label, Weight: 1})
		}()
	}
}
