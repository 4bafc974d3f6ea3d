//go:build !linux

package ctr

func makeTable[T any](n int) []T { return make([]T, n) }
