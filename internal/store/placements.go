package store

import (
	"context"

	"github.com/adloop/adloop/internal/ad"
)

// PutPlacement stores a checked placement.
func (s *Store) PutPlacement(ctx context.Context, p ad.Placement) error {
	return s.write(ctx, func(q *session) {
		old := q.placements(`id = $1`, p.ID)
		q.exec(`INSERT INTO placements VALUES ($1, $2, $3, $4) ON CONFLICT (id) DO UPDATE
			SET name = excluded.name, layout = excluded.layout, paused = excluded.paused`, p.ID, p.Name, p.Layout, p.Paused)
		if len(old) == 0 {
			q.audit("added placement", p.ID, "")
		} else if old[0] != p {
			q.audit("changed placement", p.ID, differences(old[0], p))
		}
		q.changed(ad.AccessChanged, "")
	})
}

// DeletePlacement forgets a placement's settings. Its results stay.
func (s *Store) DeletePlacement(ctx context.Context, id string) error {
	return s.write(ctx, func(q *session) {
		if !q.exec(`DELETE FROM placements WHERE id = $1`, id) {
			q.fail(ad.Errorf(ad.NotFound, "there is no placement %.80q", id))
		}
		q.audit("removed placement", id, "")
		q.changed(ad.AccessChanged, "")
	})
}

// Placements lists the registered placements in order.
func (s *Store) Placements(ctx context.Context) (placements []ad.Placement, err error) {
	err = s.read(ctx, func(q *session) { placements = q.placements(`TRUE`) })
	return placements, err
}

func (q *session) placements(where string, args ...any) []ad.Placement {
	placements := []ad.Placement{}
	var p ad.Placement
	for range q.query(`SELECT id, name, layout, paused FROM placements WHERE `+where+` ORDER BY id`, args...).each(&p.ID, &p.Name, &p.Layout, &p.Paused) {
		placements = append(placements, p)
	}
	return placements
}
