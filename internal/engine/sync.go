package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
)

// reloadedAtOnce is how many campaigns get new models between two looks for changes, so that a pause never waits for all.
const reloadedAtOnce = 32

// Sync loads whatever has changed in the store, by this process or another.
func (e *Engine) Sync(ctx context.Context) error {
	for {
		if more, err := e.sync(context.WithoutCancel(ctx), false); !more || err != nil {
			return err
		}
	}
}

// sync reports whether any campaign still has old models.
func (e *Engine) sync(ctx context.Context, first bool) (more bool, err error) {
	e.syncing.Lock()
	defer e.syncing.Unlock()
	poll, cancel := context.WithTimeout(ctx, 5*storeWait) // a store that has stopped answering must not hold up all later changes
	defer cancel()
	changes, err := e.store.Changes(poll, e.serial)
	if err != nil {
		return false, err
	}
	changed := map[ad.ChangeKind]bool{}
	var campaigns []string
	for _, c := range changes {
		if changed[c.Kind] = true; c.Kind == ad.CampaignChanged {
			campaigns = append(campaigns, c.Key)
		}
	}
	// One part that cannot be loaded must not hold back a revocation or a rejection.
	var errs []error
	if !first && changed[ad.CampaignChanged] {
		errs = append(errs, e.reviewTrust(ctx))
	}
	for kind, load := range map[ad.ChangeKind]func(context.Context) error{
		ad.AccessChanged: e.loadAccess, ad.ModelsChanged: e.loadModels, ad.SegmentsChanged: e.loadSegments,
		ad.TopicsChanged: func(ctx context.Context) error { return e.topics.load(ctx, e.store) },
	} {
		if first || changed[kind] {
			errs = append(errs, load(ctx))
		}
	}
	if first && errors.Join(errs...) != nil {
		return false, errors.Join(errs...)
	}
	errs = append(errs, e.loadCampaigns(ctx, campaigns), e.loadArticles(ctx))
	if err = errors.Join(errs...); err == nil && len(changes) > 0 {
		e.serial = changes[len(changes)-1].Serial
	}
	some := e.outdated[:min(len(e.outdated), reloadedAtOnce)]
	reloadErr := e.loadCampaigns(ctx, some)
	if e.outdated = e.outdated[len(some):]; reloadErr != nil {
		e.outdated = append(e.outdated, some...)
	}
	return len(e.outdated) > 0, errors.Join(err, reloadErr)
}

func (e *Engine) loadArticles(ctx context.Context) (err error) {
	version := int32(e.models.Load().SafetyVersion)
	e.revision, err = e.store.Articles(ctx, e.revision, func(a *ad.Article) {
		e.articles.put(a, version)
		e.reads.settle(a)
	})
	if e.articles.backlog() > 0 {
		signal(e.embedWork)
	}
	return cmp.Or(err, e.verdicts.load(ctx, e.store, e.revision))
}

// loadCampaigns reads campaigns afresh, on all cores.
func (e *Engine) loadCampaigns(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	all := *e.campaigns.Load()
	slates := max(slateCache/(len(all)+len(ids)), leastSlates)
	loaded := make([]*campaign, len(ids))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, id := range ids {
		group.Go(func() error {
			record, err := e.store.CampaignRecord(ctx, id)
			if ad.CodeOf(err) == ad.NotFound {
				return nil // it is known only from imported decisions
			} else if err != nil {
				return err
			}
			models := e.models.Load()
			e.regate(ctx, &record, models)
			c := cmp.Or(all[id], newCampaign(id, &e.site))
			e.dropForeignVectors(&record)
			e.noteLacking(c, &record, models)
			pool, err := decide.NewPool(record.Campaign, record.Candidates, models)
			if err != nil {
				return err
			}
			loaded[i] = c
			c.install(pool, record, slates, e.canEdit(record.Campaign), e.options.Now())
			return nil
		})
	}
	err := group.Wait()
	if loaded = slices.DeleteFunc(loaded, func(c *campaign) bool { return c == nil || all[c.id] != nil }); len(loaded) > 0 {
		all = maps.Clone(all)
		for _, c := range loaded {
			all[c.id] = c
		}
		e.campaigns.Store(&all)
	}
	signal(e.embedWork)
	return err
}

// campaign finds a campaign, which another process may have stored a moment ago.
func (e *Engine) campaign(ctx context.Context, id string) (*campaign, error) {
	c := (*e.campaigns.Load())[id]
	if c == nil {
		e.catchUp(ctx)
		c = (*e.campaigns.Load())[id]
	}
	if c == nil {
		return nil, ad.NoCampaign(id)
	}
	return c, nil
}

// Destination returns where a campaign's clicks lead.
func (e *Engine) Destination(ctx context.Context, campaignID string) (string, error) {
	c, err := e.campaign(ctx, campaignID)
	if err != nil {
		return "", err
	}
	return c.snapshot.Load().Campaign.Destination, nil
}
