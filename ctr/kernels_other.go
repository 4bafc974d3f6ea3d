//go:build !amd64

package ctr

func mix(sums []vector, matrix []float32, vectors []vector) float32 {
	return mixPortable(sums, matrix, vectors)
}

func stepVectors(vectors []vector, squares []float32, slots []int32, directions []vector, gradient, rate float32) {
	stepVectorsPortable(vectors, squares, slots, directions, gradient, rate)
}

func prefetch(_, _ *float32, _ []Feature) {}
