package slack

import (
	"context"
	"sync"
	"testing"
	"time"
)

func TestOfTwoServersOnePostsAndTheOtherTakesOver(t *testing.T) {
	f := newFixture(t, second, "A", "B", "C", "D", "E", "F").start()
	f.AwaitMessage(0)
	ctx, stop := context.WithCancel(t.Context())
	var other sync.WaitGroup
	other.Go(func() { New(f.config).Run(ctx) })
	defer other.Wait()
	defer stop()
	f.AwaitMessage(3)
	f.stop()
	f.AwaitMessage(5, "Edit: A")
	f.putAnchor("Boots")
	for i := range 6 {
		f.AwaitMessage(i, "Retired")
	}
	time.Sleep(5 * second)
	if posts, updates := f.Calls("chat.postMessage"), f.Calls("chat.update"); posts != 6 || updates != 6 {
		t.Errorf("there were %d posts and %d updates", posts, updates)
	}
}
