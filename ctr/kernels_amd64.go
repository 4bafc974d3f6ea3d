package ctr

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasFMA

func mix(sums []vector, matrix []float32, vectors []vector) float32 {
	if n := len(vectors); n >= 4 && hasAVX2 {
		return mixAVX2(&sums[:n][0], &matrix[:n*n][0], &vectors[0], n)
	}
	return mixPortable(sums, matrix, vectors)
}

func stepVectors(vectors []vector, squares []float32, slots []int32, directions []vector, gradient, rate float32) {
	if len(slots) > 0 && hasAVX2 {
		stepVectorsAVX2(&vectors[0], &squares[0], slots, &directions[:len(slots)][0], gradient, rate)
	} else {
		stepVectorsPortable(vectors, squares, slots, directions, gradient, rate)
	}
}

//go:noescape
func stepVectorsAVX2(vectors *vector, squares *float32, slots []int32, directions *vector, gradient, rate float32)

//go:noescape
func mixAVX2(sums *vector, matrix *float32, vectors *vector, n int) float32

// prefetch asks the cache for each feature's entry in both arrays.
//
//go:noescape
func prefetch(a, b *float32, features []Feature)
