package ad

import (
	"context"
	"time"
)

// An AuditEntry records who changed what.
type AuditEntry struct {
	Serial  int64     `json:"serial"`
	At      time.Time `json:"at"`
	Actor   string    `json:"actor"`
	Action  string    `json:"action" doc:"Such as \"changed campaign\"."`
	Subject string    `json:"subject" doc:"The id of what was changed."`
	Detail  string    `json:"detail" doc:"One change a line."`
}

type actorKey struct{}

// WithActor names who makes the changes that are stored under the context.
func WithActor(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, actorKey{}, name)
}

// Actor returns the name given to WithActor, or "adloop" for its own work.
func Actor(ctx context.Context) string {
	if name, ok := ctx.Value(actorKey{}).(string); ok {
		return name
	}
	return "adloop"
}

// Actor names the key in the record of changes.
func (k *Key) Actor() string {
	if k.Name == "" {
		return "key " + k.ID
	}
	return k.Name + " (key " + k.ID + ")"
}
