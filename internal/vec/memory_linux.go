package vec

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// MakeLarge is make for a large array. Huge pages spare most of its page faults and address translations.
func MakeLarge[T any](n int) []T {
	table := make([]T, n)
	if size := n * int(unsafe.Sizeof(table[0])); size >= 2<<20 {
		_ = unix.Madvise(unsafe.Slice((*byte)(unsafe.Pointer(&table[0])), size), unix.MADV_HUGEPAGE) // it is only advice
	}
	return table
}
