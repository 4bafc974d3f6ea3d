package vec

//go:generate go run -C gen . -out ../kernels_amd64.s -stubs ../kernels_stubs_amd64.go -pkg vec

// kernels are the inner loops for one instruction set. They trust that their slices are long enough.
type kernels struct {
	name string
	// widePanel takes exactly wide columns, and narrowPanel from 1 to narrow.
	wide, narrow           int
	widePanel, narrowPanel func(c, a, b []float32, rows, cols, depth, cRow, aRow, aCol, bRow int)

	inner        func(x, y []float32) float32
	addScaled    func(y, x []float32, scale float32)
	tanh         func(x []float32)
	tanhBackward func(d, y []float32)
	cell         func(before, gates, after, hidden []float32)
	cellBackward func(before, gates, after, dHidden, dState []float32)
}

// active is the fastest set that this processor runs.
var active = supported()[0]

// Dot returns the inner product of x and the first len(x) numbers of y.
func Dot(x, y []float32) float32 { return active.inner(x, y[:len(x)]) }

// AddScaled adds scale·x to y.
func AddScaled(y, x []float32, scale float32) { active.addScaled(y, x[:len(y)], scale) }

// Tanh replaces each number by its hyperbolic tangent, to within 0.00002.
func Tanh(x []float32) { active.tanh(x) }

// TanhBackward turns d, a gradient at the outputs y of Tanh, into the gradient at its inputs.
func TanhBackward(d, y []float32) { active.tanhBackward(d, y[:len(d)]) }

// Cell takes one step of an LSTM from the cell state before, and writes the next cell state and hidden state.
// gates holds the sums for the input, forget, candidate and output gates, one gate after the other,
// and is left holding their activations.
func Cell(before, gates, after, hidden []float32) {
	n := len(before)
	active.cell(before, gates[:4*n], after[:n], hidden[:n])
}

// CellBackward reverses Cell, given the gradients at the hidden state and the next cell state.
// It turns gates into the gradient at their sums, and dState into the gradient at before.
func CellBackward(before, gates, after, dHidden, dState []float32) {
	n := len(before)
	active.cellBackward(before, gates[:4*n], after[:n], dHidden[:n], dState[:n])
}
