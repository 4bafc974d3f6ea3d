package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// A Cluster is what lets several equal servers share a store.
type Cluster interface {
	Attend(ctx context.Context, server string) error
	Leave(ctx context.Context, server string)
	Peers(ctx context.Context, server string) (int, error)
	Lead(ctx context.Context, lease string, work func(context.Context))
	Confirm(context.Context) error
	Format(context.Context) (int64, error)
	Activity(ctx context.Context, visit func(campaignID string, impressions, clicks int64)) error
	CountsSince(ctx context.Context, since map[string]int64) (map[string][]ad.Count, error)
}

// workLease belongs to the one server that does the jobs, the learning and the upkeep.
// So the topics, the reviews that are left and the tokens under way have one keeper at a time.
const workLease = "background work"

const attendEvery = 2 * time.Second // a third of a lease's term

// A membership is a server's place among the others.
type membership struct {
	name    string
	since   time.Time
	format  int64 // of the store, when this server started
	peers   atomic.Int64
	leading atomic.Bool
}

// attend tells the others that this server runs. Being a write, it also lets an idle server notice an outage.
func (e *Engine) attend(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, storeWait)
	defer cancel()
	return e.store.Attend(ctx, e.member.name)
}

// watchFormat calls resign once a newer release has migrated the store. From then on this server writes no log,
// since it would leave out whatever the new format adds.
func (e *Engine) watchFormat(ctx context.Context, resign func()) {
	e.repeat(ctx, "checking the format", shareEvery, nil, func(ctx context.Context) error {
		format, err := e.store.Format(ctx)
		if err == nil && format > e.member.format {
			e.outage.lasting.Store(true)
			e.storeDown.Store(true)
			e.options.Log.Error("a newer adloop has changed the database's format; serving default ads without logging them until this server is upgraded")
			resign()
		}
		return err
	})
}

// lead does the work that must happen once, until the context ends.
func (e *Engine) lead(ctx context.Context) {
	e.member.leading.Store(true)
	defer e.member.leading.Store(false)
	defer e.services.reset() // their problems are now another server's
	if e.member.peers.Load() > 0 {
		e.options.Log.Info("this server takes over the background work")
	}
	for e.topics.load(ctx, e.store) != nil && ctx.Err() == nil { // the last leader has moved them
		sleep(ctx, time.Second)
	}
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { e.repeat(ctx, "running jobs", jobsEvery, e.localWork, e.workLocally) })
	group.Go(func() { e.repeat(ctx, "writing", jobsEvery, e.writeWork, e.workOnWriting) })
	group.Go(func() { e.repeat(ctx, "embedding", jobsEvery, e.embedWork, e.appraise) })
	group.Go(func() { e.repeat(ctx, "attributing", jobsEvery, nil, e.credit) })
	group.Go(func() { e.repeat(ctx, "upkeep", upkeepEvery, nil, e.keepHouse) })
	// What may wait for a language model holds up nothing else.
	for _, loops := range [][]ad.Loop{{ad.QualityLoop}, {ad.PromptsLoop}, {ad.SafetyLoop, ad.ClicksLoop, ad.WeightsLoop}} {
		group.Go(func() {
			e.repeat(ctx, "learning", upkeepEvery, nil, func(ctx context.Context) error { return e.learn(ctx, loops...) })
		})
	}
	e.fetchAll(ctx)
}
