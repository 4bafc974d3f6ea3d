//go:build !amd64

package bandit

func topArms(top *[lanes]uint64, rows []row, x float64) { topArmsPortable(top, rows, x) }

func drawArms(drawn *[lanes]int64, rows []row, luck *[lanes]float64) {
	drawArmsPortable(drawn, rows, luck)
}

func ucb1Lines(r *row) { ucb1LinesPortable(r) }
