#include "textflag.h"

// STEP adds the products of 16 dimensions to the eight sums in acc.
#define STEP(offset, acc) \
	VPMOVSXBW offset(SI), Y2; \
	VPMOVSXBW offset(DI), Y3; \
	VPMADDWD  Y2, Y3, Y2;     \
	VPADDD    Y2, acc, acc

#define STEP64(offset) \
	STEP(offset, Y0);      \
	STEP((offset+16), Y1); \
	STEP((offset+32), Y0); \
	STEP((offset+48), Y1)

// func dotAVX2(a, b *[256]int8) int32
TEXT ·dotAVX2(SB), NOSPLIT, $0-20
	MOVQ  a+0(FP), SI
	MOVQ  b+8(FP), DI
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1
	STEP64(0)
	STEP64(64)
	STEP64(128)
	STEP64(192)
	VPADDD       Y1, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPADDD       X1, X0, X0
	VPSHUFD      $0x4e, X0, X1
	VPADDD       X1, X0, X0
	VPSHUFD      $0xb1, X0, X1
	VPADDD       X1, X0, X0
	VMOVD        X0, AX
	VZEROUPPER
	MOVL         AX, ret+16(FP)
	RET
