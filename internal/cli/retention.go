package cli

import (
	"context"
	"time"

	"github.com/spf13/pflag"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/web"
)

const retentionEvery = time.Hour

// keepingFlags are those of serve that archive old decisions.
type keepingFlags struct {
	retain age
	folder string
}

func (f *keepingFlags) register(flags *pflag.FlagSet) {
	flags.Var(&f.retain, "retain", "archive the decisions that are older than this, as in 90d (default never)")
	archiveFolderFlag(flags, &f.folder)
}

// start returns no background work unless decisions are to be archived.
func (f *keepingFlags) start(c *web.Config) (background func(context.Context), err error) {
	ctx, retain := context.Background(), time.Duration(f.retain)
	if f.folder != "" {
		c.Store.UseArchiveFolder(f.folder)
	}
	if retain == 0 {
		return nil, nil
	} else if retain < oneDay {
		return nil, ad.Errorf(ad.Invalid, "--retain must be at least 1d, since an archived decision takes no more events")
	}
	if f.folder != "" { // it may be this server's copy of the folder
		if err := c.Store.OfferArchiveFolder(ctx, f.folder); err != nil {
			return nil, err
		}
	}
	if _, err := c.Store.ArchiveFolder(ctx); err != nil {
		return nil, err
	}
	db, log := c.Store, c.Log
	return func(ctx context.Context) {
		for ctx.Err() == nil {
			// Of several servers, the one that gets the lease does it.
			done, err := retainOnly(ctx, db, retain)
			if err != nil && ctx.Err() == nil && ad.CodeOf(err) != ad.Conflict {
				log.Error("archiving failed", "error", err)
			} else if done.Decisions > 0 {
				log.Info("archived decisions", "decisions", done.Decisions, "files", len(done.Files), "folder", done.Folder)
			}
			select {
			case <-ctx.Done():
			case <-time.After(retentionEvery):
			}
		}
	}, nil
}

func retainOnly(ctx context.Context, db *store.Store, retain time.Duration) (store.Archived, error) {
	needed, _, err := stillNeeded(ctx, db)
	if err != nil {
		return store.Archived{}, err
	}
	now := time.Now()
	return db.Archive(ctx, db.ArchiveBoundary(now.Add(-max(retain, needed))), now, func(float64) {})
}
