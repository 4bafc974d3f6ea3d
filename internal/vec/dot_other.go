//go:build !amd64

package vec

func dot(a, b *[Dims]int8) int32 { return dotPortable(a, b) }
