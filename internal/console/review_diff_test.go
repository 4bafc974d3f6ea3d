package console

import (
	"strings"
	"testing"
)

// FuzzDiffWords wants both texts back whole, and the same words kept in each.
func FuzzDiffWords(f *testing.F) {
	f.Add("Shoes for every trail", "Light shoes for wet trails, too")
	f.Add("山の靴 l’été\xff", "山道の靴\n\nl’hiver")
	f.Fuzz(func(t *testing.T, before, after string) {
		join := func(stretches []stretch) (whole, kept string) {
			for _, s := range stretches {
				if whole += s.Text; !s.Changed {
					kept += strings.Join(strings.Fields(s.Text), "")
				}
			}
			return whole, kept
		}
		diff := diffWords(before, after)
		wholeBefore, keptBefore := join(diff.Before)
		if wholeAfter, keptAfter := join(diff.After); wholeBefore != before || wholeAfter != after || keptBefore != keptAfter {
			t.Errorf("%q and %q give %+v", before, after, diff)
		}
	})
}
