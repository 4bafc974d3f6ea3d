package learn_test

import (
	"context"
	"sync"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/learn"
)

// meanwhile calls Run while another run holds the lease, and lets that one go on once Run waits and between has been done.
func (r *rig) meanwhile(between func()) (first, second ad.Run) {
	ctx, waiter, waits := r.t.Context(), r.Learner, make(chan struct{})
	waiter.Waits = func(ad.Loop) { close(waits) }
	var waiting sync.WaitGroup
	holder, looks := r.Learner, 0
	holder.Store = slowStore{r.db, func() {
		waiting.Go(func() { second = must(waiter.Run(ctx, ad.SafetyLoop)) })
		<-waits
	}, between}
	first, _, err := holder.RunIf(ctx, ad.SafetyLoop, func(context.Context, ad.Loop) (bool, error) {
		looks++
		return true, nil
	})
	if waiting.Wait(); err != nil || looks != 2 {
		r.t.Fatalf("the first run looked %d times, and ended with %v", looks, err)
	}
	return first, second
}

type slowStore struct {
	learn.Store
	beforeSaving, afterReading func()
}

func (s slowStore) SafetyLabels(ctx context.Context) ([]ad.SafetyLabel, error) {
	defer s.afterReading()
	return s.Store.SafetyLabels(ctx)
}

func (s slowStore) SaveRun(ctx context.Context, run *ad.Run, trained *ad.Model, beaten int) error {
	s.beforeSaving()
	return s.Store.SaveRun(ctx, run, trained, beaten)
}

func TestARunThatIsUnderWayIsNotRepeatedUnlessItLacksLabels(t *testing.T) {
	r := newRig(t, 1)
	r.feed(ad.SafetyLoop, 300, "zebra", true)
	if first, second := r.meanwhile(func() {}); first.Version != 1 || second.Version != 1 || len(must(r.db.Runs(t.Context(), ad.SafetyLoop, 9))) != 1 {
		t.Errorf("two callers got the versions %d and %d", first.Version, second.Version)
	}
	r.feed(ad.SafetyLoop, 300, "walrus", true)
	if first, second := r.meanwhile(func() { r.feed(ad.SafetyLoop, 300, "otter", true) }); second.To != first.To+300 {
		t.Errorf("the first run reaches label %d, and the second %d", first.To, second.To)
	}
}

func TestADueLoopThatRunsElsewhereIsLeftAlone(t *testing.T) {
	r := newRig(t, 1)
	r.feed(ad.SafetyLoop, 300, "zebra", true)
	must(r.db.Exclusively(t.Context(), learn.LeaseName(ad.SafetyLoop), func(context.Context) error {
		if _, ran, err := r.RunIf(t.Context(), ad.SafetyLoop, r.Due); ran || err != nil {
			t.Errorf("it ran: %t, %v", ran, err)
		}
		return nil
	}))
	if _, ran, err := r.RunIf(t.Context(), ad.SafetyLoop, r.Due); !ran || err != nil {
		t.Errorf("once the lease was free, it ran: %t, %v", ran, err)
	}
}
