#include "go_asm.h"
#include "textflag.h"

// EACH applies a step to the 16 lanes, four at a time: their offset in a row, and two registers of their own.
#define EACH(step) \
	step(0, Y0, Y4);  \
	step(32, Y1, Y5); \
	step(64, Y2, Y6); \
	step(96, Y3, Y7)

#define CLEAR(at, a, b) VPXOR b, b, b
#define STORE(at, a, b) VMOVDQU b, at(DI)

// ROWS sets SI and DX to the start and the end of the rows.
#define ROWS \
	MOVQ  rows_base+8(FP), SI; \
	MOVQ  rows_len+16(FP), DX; \
	IMULQ $row__size, DX;      \
	ADDQ  SI, DX

// SCORE sets Y8 to the scores of the row at AX, with x in Y9.
#define SCORE(at) \
	VMULPD (row_slope+at)(AX), Y9, Y8; \
	VADDPD (row_base+at)(AX), Y8, Y8

#define FIRST(at, best, arms) SCORE(at); VMOVAPD Y8, best
#define GREATER(at, best, arms) SCORE(at); VMAXPD Y8, best, best

// LEAST takes the tolerance, in Y10, off the best score. Y11 clears the sign.
#define LEAST(at, best, arms) \
	VANDPD best, Y11, Y8; \
	VMULPD Y8, Y10, Y8;   \
	VSUBPD Y8, best, best

// MARK shifts in a bit that says whether the score is at least this. A true comparison gives -1.
#define MARK(at, least, arms) \
	SCORE(at);                  \
	VCMPPD $2, Y8, least, Y8;   \
	VPADDQ arms, arms, arms;    \
	VPSUBQ Y8, arms, arms

// func topArmsAVX2(top *[16]uint64, rows []row, x, tolerance float64)
TEXT ·topArmsAVX2(SB), NOSPLIT, $0-48
	MOVQ top+0(FP), DI
	ROWS
	VBROADCASTSD x+32(FP), Y9
	VBROADCASTSD tolerance+40(FP), Y10
	VPCMPEQQ     Y11, Y11, Y11
	VPSRLQ       $1, Y11, Y11
	MOVQ         SI, AX
	EACH(FIRST)
	JMP next

greater:
	EACH(GREATER)

next:
	ADDQ $row__size, AX
	CMPQ AX, DX
	JB   greater
	EACH(LEAST)
	EACH(CLEAR)

mark:
	SUBQ $row__size, AX
	EACH(MARK)
	CMPQ AX, SI
	JA   mark
	EACH(STORE)
	VZEROUPPER
	RET

// LINE sets the mean and the root of 1 / pulls, with 1 in Y8.
#define LINE(at, mean, slope) \
	VMOVUPD (row_sum+at)(DI), mean;         \
	VDIVPD  (row_pulls+at)(DI), mean, mean; \
	VDIVPD  (row_pulls+at)(DI), Y8, slope;  \
	VSQRTPD slope, slope;                   \
	VMOVUPD mean, (row_base+at)(DI);        \
	VMOVUPD slope, (row_slope+at)(DI)

// func ucb1LinesAVX2(r *row)
TEXT ·ucb1LinesAVX2(SB), NOSPLIT, $0-8
	MOVQ         r+0(FP), DI
	VMOVSD       $1.0, X8
	VBROADCASTSD X8, Y8
	EACH(LINE)
	VZEROUPPER
	RET

#define START(at, sum, passed) VPXOR sum, sum, sum
#define SUM(at, sum, passed) VADDPD (row_base+at)(AX), sum, sum

// PASS counts the row if the sum up to it is at most the lane's mark.
#define PASS(at, sum, passed, mark) \
	SUM(at, sum, passed);     \
	VCMPPD $2, mark, sum, Y8; \
	VPSUBQ Y8, passed, passed

// func drawArmsAVX2(drawn *[16]int64, rows []row, luck *[16]float64)
TEXT ·drawArmsAVX2(SB), NOSPLIT, $0-40
	MOVQ drawn+0(FP), DI
	MOVQ luck+32(FP), BX
	ROWS
	MOVQ SI, AX
	EACH(START)

total:
	EACH(SUM)
	ADDQ   $row__size, AX
	CMPQ   AX, DX
	JB     total
	VMULPD 0(BX), Y0, Y9
	VMULPD 32(BX), Y1, Y10
	VMULPD 64(BX), Y2, Y11
	VMULPD 96(BX), Y3, Y12
	MOVQ   SI, AX
	EACH(START)
	EACH(CLEAR)

pass:
	PASS(0, Y0, Y4, Y9)
	PASS(32, Y1, Y5, Y10)
	PASS(64, Y2, Y6, Y11)
	PASS(96, Y3, Y7, Y12)
	ADDQ $row__size, AX
	CMPQ AX, DX
	JB   pass
	EACH(STORE)
	VZEROUPPER
	RET
