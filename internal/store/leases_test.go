package store

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// lapse does to all leases what their term does to those of a stalled process.
func (f *fixture) lapse() {
	f.must(f.write(f.t.Context(), func(q *session) { q.exec(`UPDATE leases SET ends = ends - $1`, LeaseTerm.Milliseconds()+1) }))
}

func (f *fixture) tryLease(name string) bool {
	ran, err := f.Exclusively(f.t.Context(), name, func(context.Context) error { return nil })
	f.must(err)
	return ran
}

func TestALeaseHasOneHolderAtATime(t *testing.T) {
	f := newFixture(t)
	var inside, runs atomic.Int64
	var rivals sync.WaitGroup
	for range 8 {
		rivals.Go(func() {
			for runs.Load() < 20 {
				if _, err := f.Exclusively(t.Context(), "work", func(context.Context) error {
					if runs.Add(1); inside.Add(1) > 1 {
						t.Error("two hold the lease")
					}
					time.Sleep(time.Millisecond)
					inside.Add(-1)
					return nil
				}); err != nil && ad.CodeOf(err) != ad.Unavailable {
					t.Error(err)
					return
				}
			}
		})
	}
	rivals.Wait()
}

func TestAStalledHolderIsReplacedAndCanNoLongerWrite(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, err := f.Exclusively(t.Context(), "work", func(ctx context.Context) error {
		if f.tryLease("work") || !f.tryLease("other work") {
			t.Error("a lease does not go by its name")
		}
		f.lapse()
		f.must(errors.Join(f.Confirm(ctx), f.SetSetting(ctx, "by", "first"))) // nobody has taken it yet
		if !f.tryLease("work") {
			t.Error("a lapsed lease cannot be taken")
		}
		if f.Confirm(ctx) == nil || f.SetSetting(ctx, "by", "stalled") == nil {
			t.Error("the old holder goes on")
		}
		f.must(f.AddCost(context.WithoutCancel(ctx), time.Now(), ad.Cost{Purpose: ad.ForWriting, Usage: ad.Usage{Calls: 1}})) // it has been paid
		<-ctx.Done()
		return ctx.Err()
	})
	if by, _ := f.Setting(t.Context(), "by"); !errors.Is(err, errLeaseLost) || by != "first" {
		t.Errorf("the work ended with %v, and the last write is %q", err, by)
	}
}

func TestALeaseRenewsItself(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, err := f.Exclusively(t.Context(), "work", func(ctx context.Context) (err error) {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		f.lapse()
		for held := false; !held && err == nil; time.Sleep(50 * time.Millisecond) {
			held, err = f.Held(ctx, "work")
		}
		return err
	})
	f.must(err)
}

func TestServersSeeEachOtherUntilTheyLeaveOrFallSilent(t *testing.T) {
	f := newFixture(t)
	want := func(peers int, serving bool) {
		t.Helper()
		got, peersErr := f.Peers(t.Context(), "a")
		served, servingErr := f.Serving(t.Context())
		if f.must(errors.Join(peersErr, servingErr)); got != peers || serving && !served {
			t.Errorf("there are %d peers, want %d; serving is %t", got, peers, served)
		}
	}
	for _, server := range []string{"a", "b", "c", "a"} {
		f.must(f.Attend(t.Context(), server))
	}
	want(2, true)
	f.Leave(t.Context(), "b")
	f.must(f.StopServing(t.Context()))
	want(1, true)
	f.lapse()
	want(0, false)
}
