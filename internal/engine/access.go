package engine

import (
	"cmp"
	"context"

	"github.com/adloop/adloop/internal/ad"
)

// access is who may call and which hosts are registered. It is immutable.
type access struct {
	keys             map[ad.KeyHash]*ad.Key
	sites            map[string]bool
	pausedPlacements map[string]bool
	registeredAt     int64 // when a site was last added while running, in Unix milliseconds
}

func (e *Engine) loadAccess(ctx context.Context) error {
	keys, keysErr := e.store.Keys(ctx)
	sites, sitesErr := e.store.Sites(ctx)
	placements, placementsErr := e.store.Placements(ctx)
	if err := cmp.Or(keysErr, sitesErr, placementsErr); err != nil {
		return err
	}
	a, old := &access{keys: map[ad.KeyHash]*ad.Key{}, sites: map[string]bool{}, pausedPlacements: map[string]bool{}}, e.access.Load()
	for _, p := range placements {
		a.pausedPlacements[p.ID] = p.Paused
	}
	for i := range keys {
		a.keys[keys[i].Hash] = &keys[i]
	}
	for _, host := range sites {
		if a.sites[host] = true; old != nil && old.sites[host] {
			a.registeredAt = max(a.registeredAt, old.registeredAt)
		} else if old != nil {
			a.registeredAt = e.options.Now().UnixMilli()
		}
	}
	e.access.Store(a)
	return nil
}

// Authenticate returns the key that a secret belongs to.
func (e *Engine) Authenticate(ctx context.Context, secret string) (*ad.Key, error) {
	hash := ad.HashKey(secret)
	key := e.access.Load().keys[hash]
	if key == nil { // it may have been made a moment ago
		e.catchUp(ctx)
		key = e.access.Load().keys[hash]
	}
	if key == nil || key.Revoked {
		return nil, ad.Errorf(ad.Unauthorized, "the key is unknown or revoked")
	}
	return key, nil
}

// IsSite reports whether a host is registered.
func (e *Engine) IsSite(host string) bool { return e.access.Load().sites[host] }
