package engine

import (
	"context"
	"log/slog"
	"strings"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/learn"
)

// modelsWork is the key of Status.Problems that names damaged models.
const modelsWork = "models"

type damagedVersion struct {
	loop    ad.Loop
	version int
}

// soundModels is a store in which the built-in version stands in for one that does not load.
// That one still screens articles, and lets no edit skip review.
type soundModels struct {
	Store
	log     *slog.Logger
	damaged map[ad.Loop]int
}

func (s soundModels) LiveModel(ctx context.Context, loop ad.Loop) (ad.Model, error) {
	stored, err := s.Store.LiveModel(ctx, loop)
	sound, damage := learn.Sound(stored)
	if err == nil && damage != nil {
		s.damaged[loop] = stored.Version
		s.log.Error("a live model is damaged, so the built-in one stands in", "error", damage)
	}
	return sound, err
}

func (s soundModels) Challenger(ctx context.Context, loop ad.Loop) (ad.Model, error) {
	stored, err := s.Store.Challenger(ctx, loop)
	sound, damage := learn.Sound(stored)
	if err == nil && damage != nil {
		s.log.Error("a model on trial is damaged, so it is not used", "error", damage)
	}
	return sound, err
}

// damage names the live models that do not load, or is "".
func (e *Engine) damage() string {
	var names []string
	for _, loop := range ad.Loops {
		if version := (*e.damaged.Load())[loop]; version != 0 {
			names = append(names, loop.FileName(version))
		}
	}
	if names == nil {
		return ""
	}
	return "damaged, and replaced by what is built in: " + strings.Join(names, ", ")
}
