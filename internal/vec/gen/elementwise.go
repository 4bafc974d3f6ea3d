package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Positions in vec's tanhTerms.
const (
	numerator   = 0
	denominator = 5
	lowest      = 10
	highest     = 11
	half        = 12
)

type value = reg.VecVirtual

// A cursor reads and writes one vector's worth of each slice.
type cursor struct {
	isa
	index, mask reg.Register
}

func (c cursor) get(slice reg.Register) value {
	return c.load(operand.Mem{Base: slice, Index: c.index, Scale: floatSize}, c.mask)
}

func (c cursor) set(slice reg.Register, v value) {
	c.store(v, operand.Mem{Base: slice, Index: c.index, Scale: floatSize}, c.mask)
}

// each runs body along the named slice: on whole vectors, and then under a mask on what is left.
func (s isa) each(slice string, body func(cursor)) {
	left, index := length(slice), build.GP64()
	build.XORQ(index, index)
	build.Label("whole")
	build.CMPQ(left, operand.Imm(uint64(s.lanes)))
	build.JL(operand.LabelRef("rest"))
	body(cursor{s, index, nil})
	build.ADDQ(operand.Imm(uint64(s.lanes)), index)
	build.SUBQ(operand.Imm(uint64(s.lanes)), left)
	build.JMP(operand.LabelRef("whole"))
	build.Label("rest")
	build.TESTQ(left, left)
	build.JZ(operand.LabelRef("done"))
	body(cursor{s, index, s.mask(left)})
	build.Label("done")
}

func length(slice string) reg.Register { return build.Load(build.Param(slice).Len(), build.GP64()) }

func (s isa) term(i int) value {
	return s.broadcast(operand.NewDataAddr(operand.Symbol{Name: "·tanhTerms"}, i*floatSize))
}

func (s isa) apply(instruction func(...operand.Op), x, y value) value {
	v := s.vector()
	instruction(y, x, v)
	return v
}

func (s isa) mul(x, y value) value { return s.apply(build.VMULPS, x, y) }

// lessProduct returns x − x·y.
func (s isa) lessProduct(x, y value) value {
	v := s.vector()
	build.VMOVAPS(x, v)
	build.VFNMADD231PS(x, y, v)
	return v
}

func (s isa) tanh(x value) value {
	// With x as the second operand, a NaN stays one.
	x = s.apply(build.VMINPS, s.term(highest), s.apply(build.VMAXPS, s.term(lowest), x))
	square := s.mul(x, x)
	polynomial := func(first int) value {
		sum := s.term(first)
		for i := 1; i < denominator-numerator; i++ {
			build.VFMADD213PS(s.term(first+i), square, sum)
		}
		return sum
	}
	return s.apply(build.VDIVPS, s.mul(x, polynomial(numerator)), polynomial(denominator))
}

func (s isa) sigmoid(x value) value {
	h := s.term(half)
	v := s.tanh(s.mul(x, h))
	build.VFMADD213PS(h, h, v)
	return v
}

func (s isa) inner() {
	s.begin("inner", "func(x, y []float32) float32")
	x, y, sum := base("x"), base("y"), s.vector()
	build.VXORPS(sum.AsX(), sum.AsX(), sum.AsX())
	s.each("x", func(c cursor) { build.VFMADD231PS(c.get(x), c.get(y), sum) })
	upper := s.vector()
	if s.lanes == 16 {
		build.VEXTRACTF64X4(operand.Imm(1), sum, upper.AsY())
		build.VADDPS(upper.AsY(), sum.AsY(), sum.AsY())
	}
	build.VEXTRACTF128(operand.Imm(1), sum.AsY(), upper.AsX())
	build.VADDPS(upper.AsX(), sum.AsX(), sum.AsX())
	build.VHADDPS(sum.AsX(), sum.AsX(), sum.AsX())
	build.VHADDPS(sum.AsX(), sum.AsX(), sum.AsX())
	build.VZEROUPPER()
	build.Store(sum.AsX(), build.ReturnIndex(0))
	build.RET()
}

func (s isa) addScaled() {
	s.begin("addScaled", "func(y, x []float32, scale float32)")
	y, x, scale := base("y"), base("x"), s.broadcast(build.Load(build.Param("scale"), build.XMM()))
	s.each("y", func(c cursor) {
		sum := c.get(y)
		build.VFMADD231PS(c.get(x), scale, sum)
		c.set(y, sum)
	})
	end()
}

func (s isa) tanhKernel() {
	s.begin("tanh", "func(x []float32)")
	x := base("x")
	s.each("x", func(c cursor) { c.set(x, s.tanh(c.get(x))) })
	end()
}

// throughTanh takes the gradient d at a tanh's output y to its input.
func (s isa) throughTanh(d, y value) value { return s.lessProduct(d, s.mul(y, y)) }

// throughSigmoid takes the gradient d at a sigmoid's output y to its input.
func (s isa) throughSigmoid(d, y value) value { return s.lessProduct(s.mul(d, y), y) }

func (s isa) tanhBackward() {
	s.begin("tanhBackward", "func(d, y []float32)")
	d, y := base("d"), base("y")
	s.each("d", func(c cursor) { c.set(d, s.throughTanh(c.get(d), c.get(y))) })
	end()
}

// gates returns where the input, forget, candidate and output gates start.
func gates() [4]reg.Register {
	starts, n := [4]reg.Register{base("gates")}, length("before")
	for i := 1; i < len(starts); i++ {
		starts[i] = build.GP64()
		build.LEAQ(operand.Mem{Base: starts[i-1], Index: n, Scale: floatSize}, starts[i])
	}
	return starts
}

func (s isa) cell() {
	s.begin("cell", "func(before, gates, after, hidden []float32)")
	before, gate, after, hidden := base("before"), gates(), base("after"), base("hidden")
	s.each("before", func(c cursor) {
		in, forget, candidate, out := s.sigmoid(c.get(gate[0])), s.sigmoid(c.get(gate[1])), s.tanh(c.get(gate[2])), s.sigmoid(c.get(gate[3]))
		for i, v := range []value{in, forget, candidate, out} {
			c.set(gate[i], v)
		}
		state := s.mul(forget, c.get(before))
		build.VFMADD231PS(in, candidate, state)
		c.set(after, state)
		c.set(hidden, s.mul(out, s.tanh(state)))
	})
	end()
}

func (s isa) cellBackward() {
	s.begin("cellBackward", "func(before, gates, after, dHidden, dState []float32)")
	before, gate, after, dHidden, dState := base("before"), gates(), base("after"), base("dHidden"), base("dState")
	s.each("before", func(c cursor) {
		squashed, dh := s.tanh(c.get(after)), c.get(dHidden)
		in, forget, candidate, out := c.get(gate[0]), c.get(gate[1]), c.get(gate[2]), c.get(gate[3])
		d := s.apply(build.VADDPS, c.get(dState), s.throughTanh(s.mul(dh, out), squashed))
		c.set(gate[0], s.throughSigmoid(s.mul(d, candidate), in))
		c.set(gate[1], s.throughSigmoid(s.mul(d, c.get(before)), forget))
		c.set(gate[2], s.throughTanh(s.mul(d, in), candidate))
		c.set(gate[3], s.throughSigmoid(s.mul(dh, squashed), out))
		c.set(dState, s.mul(d, forget))
	})
	end()
}
