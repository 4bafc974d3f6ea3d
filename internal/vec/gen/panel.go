package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A panel is the state of a kernel that adds a·b to a few columns of c. Strides are in bytes.
type panel struct {
	isa
	vectors                int
	mask                   reg.Register
	c, a                   reg.Register
	cRow, aRow, aCol, bRow reg.Register
}

// panel writes a kernel that goes down c in tiles, as tall as the remaining rows allow.
func (s isa) panel(name string, vectors int, masked bool) {
	s.begin(name, "func(c, a, b []float32, rows, cols, depth, cRow, aRow, aCol, bRow int)")
	p := panel{isa: s, vectors: vectors}
	if masked {
		p.mask = s.mask(integer("cols"))
	}
	p.c, p.a = base("c"), base("a")
	p.cRow, p.aRow, p.aCol, p.bRow = stride("cRow"), stride("aRow"), stride("aCol"), stride("bRow")
	rows := integer("rows")
	for _, height := range []int{6, 2, 1} {
		again, done := fmt.Sprint("rows", height), fmt.Sprint("done", height)
		build.Label(again)
		build.CMPQ(rows, operand.Imm(uint64(height)))
		build.JL(operand.LabelRef(done))
		p.tile(height)
		build.SUBQ(operand.Imm(uint64(height)), rows)
		build.JMP(operand.LabelRef(again))
		build.Label(done)
	}
	end()
}

// tile keeps height rows of c in registers for the whole depth, and moves c and a past them.
func (p panel) tile(height int) {
	across := func(row reg.Register, j int) operand.Mem {
		return operand.Mem{Base: row, Disp: j * p.lanes * floatSize}
	}
	loadRow := func(row reg.Register) (vectors []reg.VecVirtual) {
		for j := range p.vectors {
			vectors = append(vectors, p.load(across(row, j), p.mask))
		}
		return vectors
	}
	sums, c := make([][]reg.VecVirtual, height), clone(p.c)
	for i := range sums {
		sums[i] = loadRow(c)
		build.ADDQ(p.cRow, c)
	}
	// An address reaches three rows of a: at 0, 1 and 2 strides.
	var thirds []reg.Register
	for i := range height {
		if i%3 == 0 {
			thirds = append(thirds, clone(p.a))
		}
		build.ADDQ(p.aRow, p.a)
	}

	b, depth, again := base("b"), integer("depth"), fmt.Sprint("depth", height)
	build.Label(again)
	bs := loadRow(b)
	for i, row := range sums {
		at := operand.Mem{Base: thirds[i/3]}
		if i%3 > 0 {
			at = at.Idx(p.aRow, uint8(i%3))
		}
		a := p.broadcast(at)
		for j, sum := range row {
			build.VFMADD231PS(bs[j], a, sum)
		}
	}
	for _, a := range thirds {
		build.ADDQ(p.aCol, a)
	}
	build.ADDQ(p.bRow, b)
	build.DECQ(depth)
	build.JNZ(operand.LabelRef(again))

	for _, row := range sums {
		for j, sum := range row {
			p.store(sum, across(p.c, j), p.mask)
		}
		build.ADDQ(p.cRow, p.c)
	}
}

func integer(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }

func stride(name string) reg.Register {
	r := integer(name)
	build.SHLQ(operand.Imm(2), r)
	return r
}

func clone(r reg.Register) reg.Register {
	c := build.GP64()
	build.MOVQ(r, c)
	return c
}
