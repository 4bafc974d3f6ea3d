package store

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// audit records a change by the context's actor, in the transaction that makes it.
func (q *session) audit(action, subject, detail string) {
	q.later(`INSERT INTO audit VALUES ((SELECT coalesce(max(serial), 0) + 1 FROM audit), $1, $2, $3, $4, $5)`,
		time.Now().UnixMilli(), ad.Actor(q.ctx), action, subject, detail)
}

// Audit lists the latest changes before a serial, or the latest of all if that is 0.
func (s *Store) Audit(ctx context.Context, before int64, limit int) ([]ad.AuditEntry, error) {
	if before == 0 {
		before = math.MaxInt64
	}
	entries := []ad.AuditEntry{}
	err := s.read(ctx, func(q *session) {
		var e ad.AuditEntry
		var at int64
		for range q.query(`SELECT serial, at, actor, action, subject, detail FROM audit WHERE serial < $1 ORDER BY serial DESC LIMIT $2`, before, limit).
			each(&e.Serial, &at, &e.Actor, &e.Action, &e.Subject, &e.Detail) {
			e.At = time.UnixMilli(at).UTC()
			entries = append(entries, e)
		}
	})
	return entries, err
}

// differences names each JSON field in which two values differ, one a line.
func differences(before, after any) string {
	var values [2]any
	for i, v := range []any{before, after} {
		spelt, _ := json.Marshal(v) // both are stored as JSON
		_ = json.Unmarshal(spelt, &values[i])
	}
	return strings.Join(differ("", values[0], values[1]), "\n")
}

func differ(path string, before, after any) (lines []string) {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	old, wasObject := before.(map[string]any)
	now, isObject := after.(map[string]any)
	if wasObject || isObject {
		names := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(now))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			lines = append(lines, differ(strings.TrimPrefix(path+"."+name, "."), old[name], now[name])...)
		}
		return lines
	}
	oldList, _ := before.([]any)
	if list, _ := after.([]any); path == "anchors" {
		for i := range max(len(oldList), len(list)) {
			lines = append(lines, differ(fmt.Sprintf("%s[%d]", path, i), entryAt(oldList, i), entryAt(list, i))...)
		}
		return lines
	}
	return []string{path + ": " + spell(before) + " → " + spell(after)}
}

func entryAt(list []any, i int) any {
	if i < len(list) {
		return list[i]
	}
	return nil
}

func spell(value any) string {
	if value == nil {
		return "none"
	}
	var spelt strings.Builder
	encoder := json.NewEncoder(&spelt)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was read from JSON
	return fmt.Sprintf("%.600s", strings.TrimSpace(spelt.String()))
}
