package ctr

import "math"

// factors is the length of a feature's vector.
const factors = 8

type vector [factors]float32

func (v *vector) setScaled(u *vector, x float32) {
	v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7] = u[0]*x, u[1]*x, u[2]*x, u[3]*x, u[4]*x, u[5]*x, u[6]*x, u[7]*x
}

func (v *vector) addScaled(u *vector, x float32) {
	for k := range factors {
		v[k] += x * u[k]
	}
}

func inner(a, b *vector) float32 {
	return (a[0]*b[0] + a[1]*b[1] + (a[2]*b[2] + a[3]*b[3])) + (a[4]*b[4] + a[5]*b[5] + (a[6]*b[6] + a[7]*b[7]))
}

// mixPortable sets each of sums to the vectors' sum by a row of the symmetric matrix, and returns Σ sums[i]·vectors[i].
func mixPortable(sums []vector, matrix []float32, vectors []vector) (total float32) {
	for i := range sums {
		var s0, s1, s2, s3, s4, s5, s6, s7 float32
		for j, x := range matrix[i*len(vectors):][:len(vectors)] {
			v := &vectors[j]
			s0, s1, s2, s3, s4, s5, s6, s7 = s0+x*v[0], s1+x*v[1], s2+x*v[2], s3+x*v[3], s4+x*v[4], s5+x*v[5], s6+x*v[6], s7+x*v[7]
		}
		sums[i] = vector{s0, s1, s2, s3, s4, s5, s6, s7}
		total += inner(&sums[i], &vectors[i])
	}
	return total
}

// stepVectorsPortable takes a step of AdaGrad for each slot, whose gradient is its direction times a common factor.
func stepVectorsPortable(vectors []vector, squares []float32, slots []int32, directions []vector, gradient, rate float32) {
	for i, slot := range slots {
		if slot == noSlot {
			continue
		}
		v, direction := &vectors[slot], &directions[i]
		squares[slot] += gradient * gradient * inner(direction, direction)
		v.addScaled(direction, -rate*gradient/sqrt32(squares[slot]))
	}
}

func sqrt32(x float32) float32 { return float32(math.Sqrt(float64(x))) }
