package engine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/model"
)

func TestNewModelsHoldUpNoPauseAndTheSameOnesReloadNothing(t *testing.T) {
	r := newRig(t)
	for i := range 2*reloadedAtOnce + 1 {
		r.put(fmt.Sprintf("c%03d", i), nil, "X")
	}
	last := (*r.campaigns.Load())[fmt.Sprintf("c%03d", 2*reloadedAtOnce)]
	before := last.snapshot.Load()
	r.ok(r.db.SetLive(t.Context(), ad.SafetyLoop, 0, true))
	if r.ok(r.Sync(t.Context())); last.snapshot.Load() != before {
		t.Error("pinning the live version loaded a campaign again")
	}

	run := must(r.learner.Import(t.Context(), ad.SafetyLoop, must(model.BuiltinSafety().MarshalBinary())))
	r.ok(r.db.SetLive(t.Context(), ad.SafetyLoop, run.Version, false))
	must(r.sync(t.Context(), false))
	paused := *before.Campaign
	paused.Paused = true
	r.ok(r.db.PutCampaign(t.Context(), &paused, r.now))
	if more := must(r.sync(t.Context(), false)); !more || r.ask(last.id, "").Reason != ad.Paused {
		t.Error("the pause waited for the other campaigns")
	}
	r.ok(r.Sync(t.Context()))
	for id, c := range *r.campaigns.Load() {
		if version := c.snapshot.Load().Version(); !strings.Contains(version, "s1 ") {
			t.Errorf("%s has %s", id, version)
		}
	}
}
