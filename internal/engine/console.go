package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/ad"
)

// Campaigns returns the settings that are being served, in the order of their ids. The caller must not change them.
func (e *Engine) Campaigns() []*ad.Campaign {
	return slices.SortedFunc(slices.Values(e.roster().settings), func(a, b *ad.Campaign) int { return strings.Compare(a.ID, b.ID) })
}

// Verdict returns the update that gives an article a person's verdict, or with a nil label leaves it to the model again.
func (e *Engine) Verdict(address ad.Address, label *ad.SafetyLabel) ad.ArticleUpdate {
	reader := e.reader()
	if label != nil {
		return reader.Supplied(address, ad.Page{}, label)
	}
	return func(stored *ad.Document) *ad.Document {
		if stored == nil || stored.Label == nil {
			return nil
		}
		stored.Label = nil
		return reader.screen(stored)
	}
}

// RunLoop runs a loop now, whether or not it is due. Only a run that calls a language model reports progress.
func (e *Engine) RunLoop(ctx context.Context, loop ad.Loop, progress func(share float64)) (ad.Run, error) {
	learner := e.learner
	learner.Progress = progress
	run, err := learner.Run(ctx, loop)
	if err != nil {
		return run, err
	}
	return run, e.Sync(ctx)
}
