// Command gen writes the assembly of package vec. It is a module of its own, so that only
// those who run go generate need avo.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const floatSize = 4

// An isa is an instruction set. Every kernel is written once, in terms of its methods.
type isa struct {
	name        string
	lanes       int // numbers in a vector
	tileVectors int // across a wide panel; six rows of them must fit in the registers
	vector      func() reg.VecVirtual
}

// maskTable is eight lanes of ones and then eight of zeros, from which AVX2 cuts its masks.
var maskTable operand.Mem

func main() {
	build.ConstraintExpr("amd64")
	maskTable = build.GLOBL("maskTable", build.RODATA|build.NOPTR)
	for i := range 8 {
		build.DATA(8*i, operand.U64([]uint64{1<<64 - 1, 0}[i/4]))
	}
	for _, s := range []isa{{"AVX2", 8, 2, build.YMM}, {"AVX512", 16, 4, build.ZMM}} {
		s.panel("widePanel", s.tileVectors, false)
		s.panel("narrowPanel", 1, true)
		s.inner()
		s.addScaled()
		s.tanhKernel()
		s.tanhBackward()
		s.cell()
		s.cellBackward()
	}
	build.Generate()
}

func (s isa) begin(name, signature string) {
	build.TEXT(name+s.name, build.NOSPLIT, signature)
	build.Pragma("noescape")
}

func end() {
	build.VZEROUPPER()
	build.RET()
}

func base(slice string) reg.Register { return build.Load(build.Param(slice).Base(), build.GP64()) }

// mask returns a mask of the first n lanes.
func (s isa) mask(n reg.Register) reg.Register {
	if s.lanes == 16 {
		bits, mask := build.GP64(), build.K()
		build.XORQ(bits, bits)
		build.BTSQ(n, bits)
		build.DECQ(bits)
		build.KMOVW(bits.As32(), mask)
		return mask
	}
	table, back, mask := build.GP64(), build.GP64(), s.vector()
	build.LEAQ(maskTable, table)
	build.MOVQ(n, back)
	build.NEGQ(back)
	build.VMOVUPS(operand.Mem{Base: table, Index: back, Scale: floatSize, Disp: s.lanes * floatSize}, mask)
	return mask
}

// load reads a vector. With a mask, the other lanes are zero and their memory is not touched.
func (s isa) load(from operand.Mem, mask reg.Register) reg.VecVirtual {
	v := s.vector()
	switch {
	case mask == nil:
		build.VMOVUPS(from, v)
	case s.lanes == 16:
		build.VMOVUPS_Z(from, mask, v)
	default:
		build.VMASKMOVPS(from, mask, v)
	}
	return v
}

func (s isa) store(v reg.Register, to operand.Mem, mask reg.Register) {
	switch {
	case mask == nil:
		build.VMOVUPS(v, to)
	case s.lanes == 16:
		build.VMOVUPS(v, mask, to)
	default:
		build.VMASKMOVPS(v, mask, to)
	}
}

func (s isa) broadcast(from operand.Op) reg.VecVirtual {
	v := s.vector()
	build.VBROADCASTSS(from, v)
	return v
}
