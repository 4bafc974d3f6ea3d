package learn

import (
	"context"
	"encoding/json"
	"maps"
	"math"
	"slices"

	"github.com/adloop/adloop/internal/text"
)

// exportedSetting holds the marks of the texts that have been exported to fine-tune a judge.
const exportedSetting = "exported for fine-tuning"

// markOf is equal for texts that differ only in case and punctuation, and otherwise as good as random.
func markOf(s string) uint32 { return uint32(shuffled(text.Normalise(s)) >> 32) }

// KeepBack leaves out about a share of the ads. The same texts are left out every time.
func KeepBack(verdicts []Verdict, share float64) []Verdict {
	return filter(verdicts, func(v Verdict) bool { return float64(markOf(v.Text)*0x9e3779b1) >= share*math.MaxUint32 })
}

// NoteExported records that a judge may have been tuned on these ads, so that it is never tested on them.
func NoteExported(ctx context.Context, store Store, verdicts []Verdict) error {
	marks, err := exported(ctx, store)
	if err != nil {
		return err
	}
	for _, v := range verdicts {
		marks[markOf(v.Text)] = true
	}
	encoded, _ := json.Marshal(slices.Sorted(maps.Keys(marks))) // they are numbers
	return store.SetSetting(ctx, exportedSetting, string(encoded))
}

func exported(ctx context.Context, store Store) (map[uint32]bool, error) {
	var list []uint32
	noted, err := store.Setting(ctx, exportedSetting)
	if noted != "" {
		err = json.Unmarshal([]byte(noted), &list)
	}
	marks := map[uint32]bool{}
	for _, mark := range list {
		marks[mark] = true
	}
	return marks, err
}
