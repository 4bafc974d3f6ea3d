package lstm

import "math"

// adam is Adam with decoupled weight decay.
type adam struct {
	mean, square *weights // running moments of the gradient
	steps        int
}

// step moves w against the gradient g. Weights that shrink also lose the share decay·rate.
func (a *adam) step(w, g *weights, rate, decay float64) {
	const (
		beta1, beta2, epsilon = 0.9, 0.999, 1e-8
		// floor keeps the moments of an idle weight from fading into subnormal numbers.
		floor = 1e-15
	)
	a.steps++
	size := float32(rate * math.Sqrt(1-math.Pow(beta2, float64(a.steps))) / (1 - math.Pow(beta1, float64(a.steps))))
	for i, t := range w.tensors {
		kept := float32(1)
		if t.shrinks {
			kept -= float32(rate * decay)
		}
		for r := range t.Rows {
			row := t.Row(r)
			gradient, mean, square := g.tensors[i].Row(r)[:len(row)], a.mean.tensors[i].Row(r)[:len(row)], a.square.tensors[i].Row(r)[:len(row)]
			for j, x := range row {
				d := gradient[j] + floor
				m, v := beta1*mean[j]+(1-beta1)*d, beta2*square[j]+(1-beta2)*d*d
				mean[j], square[j] = m, v
				row[j] = kept*x - size*m/(float32(math.Sqrt(float64(v)))+epsilon)
			}
		}
	}
}
