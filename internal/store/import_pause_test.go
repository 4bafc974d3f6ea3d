package store

import (
	"testing"
	"time"
)

func TestAWriterWhoWaitedThroughATurnTriesAgainInThePause(t *testing.T) {
	sleeps := []time.Duration{1, 2, 5, 10, 15, 20, 25, 25, 25, 50, 50, 100} // of sqliteDefaultBusyCallback, in ms; the last repeats
	for turn := time.Millisecond; turn < 2*time.Second; turn += time.Millisecond {
		var try time.Duration
		for i := 0; try < turn; i++ {
			try += sleeps[min(i, len(sleeps)-1)] * time.Millisecond
		}
		if free := turn + pauseAfter(turn); try >= free {
			t.Fatalf("the lock is free from %v to %v, and the next try is at %v", turn, free, try)
		}
	}
}
