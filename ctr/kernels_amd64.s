#include "textflag.h"

// ADD adds the vector in Y4, times an entry of the matrix, to a sum.
#define ADD(offset, sum) \
	VBROADCASTSS offset(R10), Y5; \
	VFMADD231PS  Y4, Y5, sum

// func mixAVX2(sums *vector, matrix *float32, vectors *vector, n int) float32
// It makes four sums at a time, reading the symmetric matrix by columns. The last four may overlap those before.
TEXT ·mixAVX2(SB), NOSPLIT, $0-36
	MOVQ sums+0(FP), DI
	MOVQ matrix+8(FP), BX
	MOVQ vectors+16(FP), SI
	MOVQ n+24(FP), CX
	LEAQ -4(CX), R8           // the last block's first sum
	XORQ AX, AX

block:
	CMPQ    AX, R8
	CMOVQGT R8, AX
	LEAQ    (BX)(AX*4), R10
	MOVQ    SI, R11
	MOVQ    CX, DX
	VXORPS  Y0, Y0, Y0
	VXORPS  Y1, Y1, Y1
	VXORPS  Y2, Y2, Y2
	VXORPS  Y3, Y3, Y3

vector:
	VMOVUPS (R11), Y4
	ADD(0, Y0)
	ADD(4, Y1)
	ADD(8, Y2)
	ADD(12, Y3)
	ADDQ    $32, R11
	LEAQ    (R10)(CX*4), R10
	DECQ    DX
	JNZ     vector

	MOVQ    AX, DX
	SHLQ    $5, DX
	VMOVUPS Y0, (DI)(DX*1)
	VMOVUPS Y1, 32(DI)(DX*1)
	VMOVUPS Y2, 64(DI)(DX*1)
	VMOVUPS Y3, 96(DI)(DX*1)
	ADDQ    $4, AX
	CMPQ    AX, CX
	JLT     block

	VXORPS Y0, Y0, Y0

total:
	VMOVUPS     (DI), Y1
	VFMADD231PS (SI), Y1, Y0
	ADDQ        $32, DI
	ADDQ        $32, SI
	DECQ        CX
	JNZ         total

	VEXTRACTF128 $1, Y0, X1
	VADDPS       X1, X0, X0
	VHADDPS      X0, X0, X0
	VHADDPS      X0, X0, X0
	VZEROUPPER
	MOVSS        X0, ret+32(FP)
	RET

// func stepVectorsAVX2(vectors *vector, squares *float32, slots []int32, directions *vector, gradient, rate float32)
TEXT ·stepVectorsAVX2(SB), NOSPLIT, $0-56
	MOVQ   vectors+0(FP), DI
	MOVQ   squares+8(FP), BX
	MOVQ   slots_base+16(FP), R8
	MOVQ   slots_len+24(FP), CX
	MOVQ   directions+40(FP), SI
	VMOVSS gradient+48(FP), X6
	VMULSS rate+52(FP), X6, X7
	VMULSS X6, X6, X6

slot:
	MOVL         (R8), AX
	TESTL        AX, AX
	JLT          next
	VMOVUPS      (SI), Y0
	VMULPS       Y0, Y0, Y1
	VEXTRACTF128 $1, Y1, X2
	VADDPS       X2, X1, X1
	VMOVHLPS     X1, X1, X2
	VADDPS       X2, X1, X1
	VMOVSHDUP    X1, X2
	VADDSS       X2, X1, X1
	VFMADD213SS  (BX)(AX*4), X6, X1
	VMOVSS       X1, (BX)(AX*4)
	VSQRTSS      X1, X1, X1
	VDIVSS       X1, X7, X1
	VBROADCASTSS X1, Y1
	SHLQ         $5, AX
	VFNMADD213PS (DI)(AX*1), Y1, Y0
	VMOVUPS      Y0, (DI)(AX*1)

next:
	ADDQ $4, R8
	ADDQ $32, SI
	DECQ CX
	JNZ  slot

	VZEROUPPER
	RET

// func prefetch(a, b *float32, features []Feature)
TEXT ·prefetch(SB), NOSPLIT, $0-40
	MOVQ  a+0(FP), DI
	MOVQ  b+8(FP), BX
	MOVQ  features_base+16(FP), SI
	MOVQ  features_len+24(FP), CX
	TESTQ CX, CX
	JZ    done

feature:
	MOVL       (SI), AX
	PREFETCHT0 (DI)(AX*4)
	PREFETCHT0 (BX)(AX*4)
	ADDQ       $8, SI
	DECQ       CX
	JNZ        feature

done:
	RET
