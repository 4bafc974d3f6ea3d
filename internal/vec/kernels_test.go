package vec

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// withEachSet runs f with each set of kernels that this processor has.
func withEachSet(f func(name string)) {
	defer func(was kernels) { active = was }(active)
	for _, active = range supported() {
		f(active.name)
	}
}

func normals(rng *rand.Rand, n int) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(rng.NormFloat64())
	}
	return x
}

// randomMatrix has numbers between and after its rows too, which no kernel may use or change.
func randomMatrix(rng *rand.Rand, rows, cols int) Matrix {
	stride := cols + rng.IntN(4)
	return Matrix{rows, cols, stride, normals(rng, rows*stride+20)}
}

func mustBeNear(t *testing.T, what string, got, want []float32, tolerance float64) {
	t.Helper()
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) <= tolerance) {
			t.Fatalf("%s: number %d is %v, want %v", what, i, got[i], want[i])
		}
	}
}

func TestProductsOfAnyShape(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		rows, cols, depth := rng.IntN(18), rng.IntN(150), rng.IntN([]int{4, 210}[rng.IntN(2)])
		a, b, c := randomMatrix(rng, rows, depth), randomMatrix(rng, depth, cols), randomMatrix(rng, rows, cols)
		want := slices.Clone(c.Data)
		for i := range rows {
			for j := range cols {
				sum := float64(c.Row(i)[j])
				for k := range depth {
					sum += float64(a.Row(i)[k]) * float64(b.Row(k)[j])
				}
				want[i*c.Stride+j] = float32(sum)
			}
		}
		var transposed Matrix
		transposed.Transpose(a)
		withEachSet(func(name string) {
			what, got := fmt.Sprintf("%s, %d×%d×%d", name, rows, depth, cols), c
			got.Data = slices.Clone(c.Data)
			MulAdd(got, a, b)
			mustBeNear(t, what, got.Data, want, 1e-4)
			copy(got.Data, c.Data)
			MulAddT(got, transposed, b)
			mustBeNear(t, what+", transposed", got.Data, want, 1e-4)
		})
	}
}

func TestElementwiseKernelsMatchThePortableOnes(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for name, run := range map[string]func(n int, x [][]float32){
		"Dot":          func(n int, x [][]float32) { x[2][0] = Dot(x[0][:n], x[1]) },
		"AddScaled":    func(n int, x [][]float32) { AddScaled(x[0][:n], x[1], -1.5) },
		"Tanh":         func(n int, x [][]float32) { Tanh(x[0][:n]) },
		"TanhBackward": func(n int, x [][]float32) { TanhBackward(x[0][:n], x[1]) },
		"Cell":         func(n int, x [][]float32) { Cell(x[0][:n], x[1], x[2], x[3]) },
		"CellBackward": func(n int, x [][]float32) { CellBackward(x[0][:n], x[1], x[2], x[3], x[4]) },
	} {
		for n := range 70 {
			size := 4*n + 17
			input, results := normals(rng, 5*size), map[string][]float32{}
			withEachSet(func(set string) {
				results[set] = slices.Clone(input)
				run(n, slices.Collect(slices.Chunk(results[set], size)))
			})
			for set, got := range results {
				mustBeNear(t, fmt.Sprintf("%s, %s of %d", set, name, n), got, results[portable.name], 1e-4)
			}
		}
	}
}

func TestTanhIsAccurate(t *testing.T) {
	inputs := []float32{1e30, float32(math.Inf(-1))}
	for x := float32(-12); x < 12; x += 0.003 {
		inputs = append(inputs, x)
	}
	var want []float32
	for _, x := range inputs {
		want = append(want, float32(math.Tanh(float64(x))))
	}
	withEachSet(func(name string) {
		got := slices.Clone(inputs)
		Tanh(got)
		mustBeNear(t, name, got, want, 2e-5)
		if slices.Max(got) > 1 || slices.Min(got) < -1 {
			t.Errorf("%s leaves the range from -1 to 1", name)
		}
	})
}

func TestShapesAreChecked(t *testing.T) {
	square := Matrix{2, 2, 2, make([]float32, 4)}
	for name, bad := range map[string]Matrix{"too wide": {2, 3, 3, make([]float32, 6)}, "cut short": {2, 2, 2, make([]float32, 3)}} {
		for i := range 3 {
			func() {
				defer func() {
					if recover() == nil {
						t.Errorf("operand %d is %s, and was accepted", i, name)
					}
				}()
				operands := []Matrix{square, square, square}
				operands[i] = bad
				MulAdd(operands[0], operands[1], operands[2])
			}()
		}
	}
}

func BenchmarkMulAdd(b *testing.B) {
	var x, y, sum Matrix
	x.Reset(32, 64)
	y.Reset(64, 256)
	sum.Reset(32, 256)
	withEachSet(func(name string) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				MulAdd(sum, x, y)
			}
			b.ReportMetric(float64(2*x.Rows*y.Rows*y.Cols*b.N)/float64(b.Elapsed()), "GFLOP/s")
		})
	})
}
