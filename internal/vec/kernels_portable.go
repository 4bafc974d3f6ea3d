package vec

var portable = kernels{
	"portable", 256, 256, panelPortable, panelPortable,
	innerPortable, addScaledPortable, tanhPortable, tanhBackwardPortable, cellPortable, cellBackwardPortable,
}

func panelPortable(c, a, b []float32, rows, cols, depth, cRow, aRow, aCol, bRow int) {
	for i := range rows {
		sums, a := c[i*cRow:][:cols], a[i*aRow:]
		k := 0
		for ; k+4 <= depth; k += 4 {
			a0, a1, a2, a3 := a[k*aCol], a[(k+1)*aCol], a[(k+2)*aCol], a[(k+3)*aCol]
			b0, b1, b2, b3 := b[k*bRow:][:cols], b[(k+1)*bRow:][:cols], b[(k+2)*bRow:][:cols], b[(k+3)*bRow:][:cols]
			for j := range sums {
				sums[j] += a0*b0[j] + a1*b1[j] + a2*b2[j] + a3*b3[j]
			}
		}
		for ; k < depth; k++ {
			addScaledPortable(sums, b[k*bRow:][:cols], a[k*aCol])
		}
	}
}

func innerPortable(x, y []float32) (sum float32) {
	for i := range x {
		sum += x[i] * y[i]
	}
	return sum
}

func addScaledPortable(y, x []float32, scale float32) {
	for i := range y {
		y[i] += scale * x[i]
	}
}

// tanhTerms is Lambert's continued fraction for tanh, cut after nine terms, as x·P(x²)/Q(x²).
// The assembly reads it too, by the positions that gen/elementwise.go names.
var tanhTerms = [...]float32{
	1, 990, 135135, 4729725, 34459425, // P, highest power first
	45, 13860, 945945, 16216200, 34459425, // Q
	-6.1, 6.1, // x is held in this range, beyond which the fraction soon passes ±1
	0.5,
}

func tanh(x float32) float32 {
	t := &tanhTerms
	x = min(max(x, t[10]), t[11])
	s := x * x
	return x * ((((t[0]*s+t[1])*s+t[2])*s+t[3])*s + t[4]) / ((((t[5]*s+t[6])*s+t[7])*s+t[8])*s + t[9])
}

func sigmoid(x float32) float32 { return 0.5*tanh(0.5*x) + 0.5 }

func tanhPortable(x []float32) {
	for i := range x {
		x[i] = tanh(x[i])
	}
}

func tanhBackwardPortable(d, y []float32) {
	for i := range d {
		d[i] *= 1 - y[i]*y[i]
	}
}

func cellPortable(before, gates, after, hidden []float32) {
	n := len(before)
	for j := range n {
		in, forget, candidate, out := sigmoid(gates[j]), sigmoid(gates[n+j]), tanh(gates[2*n+j]), sigmoid(gates[3*n+j])
		gates[j], gates[n+j], gates[2*n+j], gates[3*n+j] = in, forget, candidate, out
		after[j] = forget*before[j] + in*candidate
		hidden[j] = out * tanh(after[j])
	}
}

func cellBackwardPortable(before, gates, after, dHidden, dState []float32) {
	n := len(before)
	for j := range n {
		in, forget, candidate, out := gates[j], gates[n+j], gates[2*n+j], gates[3*n+j]
		squashed := tanh(after[j])
		d := dState[j] + dHidden[j]*out*(1-squashed*squashed)
		gates[j] = d * candidate * in * (1 - in)
		gates[n+j] = d * before[j] * forget * (1 - forget)
		gates[2*n+j] = d * in * (1 - candidate*candidate)
		gates[3*n+j] = dHidden[j] * squashed * out * (1 - out)
		dState[j] = d * forget
	}
}
