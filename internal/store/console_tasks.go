package store

import (
	"context"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// A Task is slow work that one server does and any server can show.
type Task struct {
	ID, Kind  string
	Question  string // equal for tasks that would give the same answer
	Title     string
	State     TaskState
	Progress  float64 // from 0 to 1
	StartedAt time.Time
	AliveAt   time.Time // when its server last spoke for it
	Outcome   string    // the answer, or why there is none
}

// A TaskState says how far a task has come.
type TaskState string

// The states of a task.
const (
	TaskRunning TaskState = "running"
	TaskDone    TaskState = "done"
	TaskFailed  TaskState = "failed"
)

const (
	tasksAtOnce = 2 // on all servers together
	tasksKept   = 100
	taskSilence = 30 * time.Second // after which its server counts as gone
)

// StartTask records a task as running and returns its id. If an equal one runs already, it returns that one's id instead.
func (s *Store) StartTask(ctx context.Context, t Task) (id string, err error) {
	id = t.ID
	err = s.write(ctx, func(q *session) {
		running := 0
		for _, other := range q.tasks(t.StartedAt, `state = 'running'`) {
			if other.State != TaskRunning {
				q.updateTask(other)
			} else if running++; other.Kind == t.Kind && other.Question == t.Question {
				id = other.ID
				return
			}
		}
		if running >= tasksAtOnce {
			q.fail(ad.Errorf(ad.TooMany, "%d calculations are running already; try again when one has finished", running))
		}
		q.exec(`INSERT INTO console_tasks VALUES ($1, $2, $3, $4, 'running', 0, $5, $5, '')`, t.ID, t.Kind, t.Question, t.Title, t.StartedAt.UnixMilli())
		q.exec(`DELETE FROM console_tasks WHERE state <> 'running' AND id NOT IN (SELECT id FROM console_tasks ORDER BY started_at DESC, id LIMIT $1)`, tasksKept)
	})
	return id, err
}

// UpdateTask records a task's state, progress and outcome, unless it has ended. It reports whether it did.
func (s *Store) UpdateTask(ctx context.Context, t Task) (updated bool, err error) {
	err = s.write(ctx, func(q *session) { updated = q.updateTask(t) })
	return updated, err
}

func (q *session) updateTask(t Task) bool {
	return q.exec(`UPDATE console_tasks SET state = $2, progress = $3, alive_at = $4, outcome = $5 WHERE id = $1 AND state = 'running'`,
		t.ID, string(t.State), t.Progress, t.AliveAt.UnixMilli(), t.Outcome)
}

// Task returns a task as it stands at a time.
func (s *Store) Task(ctx context.Context, id string, now time.Time) (t Task, err error) {
	err = s.read(ctx, func(q *session) {
		if found := q.tasks(now, `id = $1`, id); len(found) > 0 {
			t = found[0]
		} else {
			q.fail(ad.Errorf(ad.NotFound, "there is no such result; only the latest %d are kept", tasksKept))
		}
	})
	return t, err
}

// Tasks returns the latest tasks of a kind, newest first.
func (s *Store) Tasks(ctx context.Context, kind string, limit int, now time.Time) (tasks []Task, err error) {
	err = s.read(ctx, func(q *session) { tasks = q.tasks(now, `kind = $1 ORDER BY started_at DESC, id LIMIT $2`, kind, limit) })
	return tasks, err
}

func (q *session) tasks(now time.Time, clauses string, args ...any) (tasks []Task) {
	var t Task
	var started, alive int64
	for range q.query(`SELECT id, kind, question, title, state, progress, started_at, alive_at, outcome FROM console_tasks WHERE `+clauses, args...).
		each(&t.ID, &t.Kind, &t.Question, &t.Title, &t.State, &t.Progress, &started, &alive, &t.Outcome) {
		t.StartedAt, t.AliveAt = time.UnixMilli(started).UTC(), time.UnixMilli(alive).UTC()
		if t.State == TaskRunning && now.Sub(t.AliveAt) > taskSilence {
			t.State, t.Outcome = TaskFailed, "the server that was working on it has stopped"
		}
		tasks = append(tasks, t)
	}
	return tasks
}
