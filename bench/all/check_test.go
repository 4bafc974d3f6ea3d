package main

import "testing"

func TestARunThatDidNotDoItsJobHasNoTime(t *testing.T) {
	w := newWorld(t.Context(), &lab{scratch: t.TempDir()}, large, 1)
	printing := func(text string) runner {
		return func(*trial) (outcome, error) { return outcome{printed: []byte(text)}, nil }
	}
	const good = `{"rows": 1000, "runs": [{"auc": 0.8}], "ok": true}`
	for _, c := range []struct {
		printed string
		want    check
		passes  bool
	}{
		{good, counts("rows", 100), true},
		{good, counts("rows", 1000), false},
		{good, counts("rows", 90), false},
		{good, atLeast("runs.0.auc", 0.7), true},
		{good, atLeast("runs.0.auc", 0.9), false},
		{good, atLeast("runs.1.auc", 0), false},
		{good, between("runs", 1, 1), true},
		{good, writesLines("out.csv", 1), false},
		{`{"ok": false}`, atLeast("ok", 1), false},
		{`{"auc": null}`, atLeast("auc", 0), false},
		{"", atLeast("", 0), false},
	} {
		if r := w.measure(timed("case", "", printing(c.printed), c.want), false); (r.failure() == nil) != c.passes {
			t.Errorf("%s gives %v", c.printed, r.failure())
		}
	}
	b := timed("case", "", printing(good)).beside(rival("other", printing(`{"n": 900}`), agrees("n", "rows", 0.05)))
	if w.measure(b, true).failure() == nil {
		t.Error("a peer that disagrees passes")
	}
}
