//go:build !linux

package vec

// MakeLarge is make. Only Linux can be asked for huge pages.
func MakeLarge[T any](n int) []T { return make([]T, n) }
