package attribution

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/stats"
)

// trim drops the touches after each journey's end and before its window, and the journeys that nobody took.
func (js *Journeys) trim(window time.Duration) {
	js.records = slices.DeleteFunc(js.records, func(r record) bool { return r.weight == 0 })
	late, early := 0, 0
	for i := range js.records {
		r := &js.records[i]
		if r.conversions == 0 {
			r.value = 0
		}
		for r.end != NoTime && r.count > 0 && js.lastTime(r) > r.end {
			r.count, late = r.count-1, late+1
		}
		for window > 0 && r.count > 0 && max(r.end, js.lastTime(r))-js.touches[r.first].Time > window.Microseconds() {
			r.first, r.count, early = r.first+1, r.count-1, early+1
		}
	}
	if late > 0 {
		js.notef("Touches after their journey's end are left out: %d.", late)
	}
	if early > 0 {
		js.notef("Touches before the look-back window are left out: %d.", early)
	}
}

func (js *Journeys) lastTime(r *record) int64 { return js.touches[r.first+r.count-1].Time }

// settleEnds fixes the time from which ages are counted. It must mean the same for both outcomes,
// or the ages would give the outcome away. Where it does not, the last touch is the end of every journey.
func (js *Journeys) settleEnds(readyMade bool) {
	given := 0
	for _, r := range js.records {
		if r.end != NoTime {
			given++
		}
	}
	keep := readyMade && js.Timed && given > 0
	if keep && given < len(js.records) {
		js.notef("Only some journeys have an end time, so ages are counted from each journey's last touch.")
		keep = false
	} else if keep && js.endsTellOutcome() {
		js.notef("The end time gives the outcome away, so ages are counted from each journey's last touch.")
		keep = false
	}
	for i := range js.records {
		r := &js.records[i]
		if !js.Timed {
			for k := range r.count {
				js.touches[r.first+k].Time = int64(k) * Day
			}
		}
		if !keep && r.count > 0 {
			r.end = js.lastTime(r)
		}
	}
}

// endsTellOutcome reports whether the wait from the last touch to the end all but separates the outcomes,
// as it does when converters end at their conversion and the others on the day of the export.
func (js *Journeys) endsTellOutcome() bool {
	const sample, separating = 20_000, 0.9
	var waits, labels []float64
	for i := 0; i < len(js.records); i += len(js.records)/sample + 1 {
		if r := &js.records[i]; r.count > 0 {
			waits, labels = append(waits, float64(r.end-js.lastTime(r))), append(labels, r.conversions/r.weight)
		}
	}
	return separates(waits, labels, separating)
}

// separates reports whether the AUC of a number, either way round, is above a limit and beyond chance.
func separates(numbers, labels []float64, limit float64) bool {
	auc, err := ctr.AUC(numbers, labels, nil)
	wins := floats.Sum(labels)
	return err == nil && math.Abs(auc-0.5) > max(limit-0.5, 3*stats.ChanceAUC(wins, float64(len(labels))-wins))
}
