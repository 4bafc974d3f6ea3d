package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// unservedKept is how many of a loop's versions that never went live are kept.
const unservedKept = 10

func (q *session) model(loop ad.Loop, where string, args ...any) (m ad.Model, found bool) {
	m.Loop = loop
	found = q.query(`SELECT version, live, pinned, challenger, fitted_to, artifact FROM models WHERE loop = $1 AND `+where, append([]any{string(loop)}, args...)...).
		first(&m.Version, &m.Live, &m.Pinned, &m.Challenger, &m.FittedTo, &m.Artifact)
	return m, found
}

func (q *session) version(loop ad.Loop, version int) ad.Model {
	m, found := q.model(loop, `version = $2`, version)
	if !found {
		q.fail(ad.Errorf(ad.NotFound, "the %s model has no version %d; adloop models list shows the versions", loop, version))
	}
	return m
}

// LiveModel returns the version of a loop's model that is in use.
func (s *Store) LiveModel(ctx context.Context, loop ad.Loop) (m ad.Model, err error) {
	err = s.read(ctx, func(q *session) { m, _ = q.model(loop, `live`) })
	return m, err
}

// Challenger returns the version of a loop's model that is on trial, or version 0 if none is.
func (s *Store) Challenger(ctx context.Context, loop ad.Loop) (m ad.Model, err error) {
	err = s.read(ctx, func(q *session) { m, _ = q.model(loop, `challenger`) })
	return m, err
}

// Model returns one version of a loop's model.
func (s *Store) Model(ctx context.Context, loop ad.Loop, version int) (m ad.Model, err error) {
	err = s.read(ctx, func(q *session) { m = q.version(loop, version) })
	return m, err
}

// Models lists all versions, without their files, by loop and oldest first.
func (s *Store) Models(ctx context.Context) (models []ad.Model, err error) {
	err = s.read(ctx, func(q *session) {
		var m ad.Model
		for range q.query(`SELECT loop, version, live, pinned, challenger, fitted_to FROM models ORDER BY loop, version`).
			each(&m.Loop, &m.Version, &m.Live, &m.Pinned, &m.Challenger, &m.FittedTo) {
			models = append(models, m)
		}
	})
	return models, err
}

// SaveRun records a run, and its model, if any, as the loop's next version, which it writes to run.Version.
// A run that is Promoted goes live, and one that is a Challenger goes on trial, unless the live version is pinned or no longer the one that it beat.
func (s *Store) SaveRun(ctx context.Context, run *ad.Run, trained *ad.Model, beaten int) error {
	return s.write(ctx, func(q *session) {
		if trained != nil {
			q.query(`INSERT INTO models VALUES ($1, (SELECT max(version) + 1 FROM models WHERE loop = $1), FALSE, FALSE, FALSE, $2, $3, FALSE) RETURNING version`,
				string(run.Loop), trained.FittedTo, trained.Artifact).first(&run.Version)
			// Reports name every program that has written anything.
			q.exec(`DELETE FROM models WHERE loop = $1 AND NOT served AND loop <> 'prompts' AND version NOT IN
				(SELECT version FROM models WHERE loop = $1 AND NOT served ORDER BY version DESC LIMIT $2)`, string(run.Loop), unservedKept)
		}
		switch live, _ := q.model(run.Loop, `live`); {
		case !run.Promoted && !run.Challenger:
			if tried, _ := q.model(run.Loop, `challenger`); tried.Challenger && tried.Version == run.Version {
				q.setChallenger(run.Loop, live.Version)
			}
		case live.Pinned:
			run.Promoted, run.Challenger, run.Reason = false, false, run.Reason+", but the live version is pinned"
		case live.Version != beaten:
			run.Promoted, run.Challenger, run.Reason = false, false, run.Reason+", but another version went live meanwhile"
		case run.Challenger:
			q.setChallenger(run.Loop, run.Version)
		default:
			q.goLive(run.Loop, run.Version, false)
		}
		metrics, err := json.Marshal(run.Metrics)
		q.fail(err)
		q.exec(`INSERT INTO runs VALUES ((SELECT coalesce(max(serial), 0) + 1 FROM runs), $1, $2, $3, $4, $5, $6, $7, $8)`,
			string(run.Loop), run.Version, run.Promoted, run.Reason, string(metrics), run.At.UnixMilli(), run.From, run.To)
	})
}

// setChallenger puts a version on trial in place of any other. The live version stands for none.
func (q *session) setChallenger(loop ad.Loop, version int) {
	q.exec(`UPDATE models SET challenger = (version = $2 AND NOT live) WHERE loop = $1 AND (challenger OR version = $2)`, string(loop), version)
	q.changed(ad.ModelsChanged, "")
}

// goLive also ends a trial, whose verdicts were against the version that was live.
func (q *session) goLive(loop ad.Loop, version int, pinned bool) {
	q.exec(`UPDATE models SET live = FALSE, pinned = FALSE, challenger = FALSE WHERE loop = $1 AND (live OR challenger)`, string(loop))
	q.exec(`UPDATE models SET live = TRUE, served = TRUE, pinned = $3 WHERE loop = $1 AND version = $2`, string(loop), version, pinned)
	q.audit(map[bool]string{false: "put model live", true: "pinned model"}[pinned], string(loop), fmt.Sprint("version ", version))
	q.changed(ad.ModelsChanged, "")
}

// SetLive makes a version the live one, pinned or not.
func (s *Store) SetLive(ctx context.Context, loop ad.Loop, version int, pinned bool) error {
	return s.write(ctx, func(q *session) {
		q.version(loop, version)
		q.goLive(loop, version, pinned)
	})
}

// Rollback returns to the newest earlier version that has been live. A pin moves with it.
func (s *Store) Rollback(ctx context.Context, loop ad.Loop) error {
	return s.write(ctx, func(q *session) {
		live, _ := q.model(loop, `live`)
		earlier, found := q.model(loop, `served AND version < $2 ORDER BY version DESC LIMIT 1`, live.Version)
		if !found {
			q.fail(ad.Errorf(ad.Conflict, "the %s model is the built-in one, so there is nothing to roll back to", loop))
		}
		q.exec(`UPDATE models SET served = FALSE WHERE loop = $1 AND version = $2`, string(loop), live.Version)
		q.goLive(loop, earlier.Version, live.Pinned)
	})
}

// Runs returns a loop's latest runs, newest first.
func (s *Store) Runs(ctx context.Context, loop ad.Loop, limit int) (runs []ad.Run, err error) {
	err = s.read(ctx, func(q *session) {
		run := ad.Run{Loop: loop}
		var metrics []byte
		var at int64
		for range q.query(`SELECT version, promoted, reason, metrics, at, data_from, data_to FROM runs WHERE loop = $1 ORDER BY serial DESC LIMIT $2`,
			string(loop), limit).each(&run.Version, &run.Promoted, &run.Reason, &metrics, &at, &run.From, &run.To) {
			run.At, run.Metrics = time.UnixMilli(at).UTC(), nil
			q.fail(json.Unmarshal(metrics, &run.Metrics))
			runs = append(runs, run)
		}
	})
	return runs, err
}

// FirstLabelAt returns when the first label for the quality model arrived.
func (s *Store) FirstLabelAt(ctx context.Context) (time.Time, error) {
	var at int64
	err := s.read(ctx, func(q *session) { q.query(`SELECT at FROM feedback ORDER BY serial LIMIT 1`).first(&at) })
	return time.UnixMilli(at), err
}

// LatestData returns how far a loop's data reaches, in the units of ad.Model.FittedTo, or 0 if there is none.
func (s *Store) LatestData(ctx context.Context, loop ad.Loop) (latest int64, err error) {
	err = s.read(ctx, func(q *session) {
		switch loop {
		case ad.SafetyLoop:
			q.query(`SELECT coalesce(max(serial), 0) FROM safety_labels`).first(&latest)
		case ad.QualityLoop:
			q.query(`SELECT coalesce(max(serial), 0) FROM feedback`).first(&latest)
		case ad.PromptsLoop:
			q.query(`SELECT count(*) FROM feedback WHERE approved`).first(&latest)
		case ad.ClicksLoop, ad.WeightsLoop:
			var id []byte
			if q.query(`SELECT request_id FROM events ORDER BY request_id DESC LIMIT 1`).first(&id) {
				latest = ad.RequestID(id).Time().UnixMilli()
			}
		}
	})
	return latest, err
}
