package bandit

import "golang.org/x/sys/cpu"

func topArms(top *[lanes]uint64, rows []row, x float64) {
	if cpu.X86.HasAVX2 {
		topArmsAVX2(top, rows, x, tieTolerance)
	} else {
		topArmsPortable(top, rows, x)
	}
}

func ucb1Lines(r *row) {
	if cpu.X86.HasAVX2 {
		ucb1LinesAVX2(r)
	} else {
		ucb1LinesPortable(r)
	}
}

func drawArms(drawn *[lanes]int64, rows []row, luck *[lanes]float64) {
	if cpu.X86.HasAVX2 {
		drawArmsAVX2(drawn, rows, luck)
	} else {
		drawArmsPortable(drawn, rows, luck)
	}
}

//go:noescape
func topArmsAVX2(top *[lanes]uint64, rows []row, x, tolerance float64)

//go:noescape
func drawArmsAVX2(drawn *[lanes]int64, rows []row, luck *[lanes]float64)

//go:noescape
func ucb1LinesAVX2(r *row)
