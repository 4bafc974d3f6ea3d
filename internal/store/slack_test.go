package store

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

var editID = editOf(1, "One more", ad.Pending).ID

func withEdit(t *testing.T) *fixture {
	f := newFixture(t)
	f.addEdits(editOf(1, "One more", ad.Pending))
	return f
}

func verdict(reviewer string, approved bool, note string) ad.Feedback {
	return ad.Feedback{CandidateID: editID, Reviewer: reviewer, Approved: approved, Note: note, At: noon}
}

func (f *fixture) labels() []ad.Feedback {
	labels, err := f.Feedback(f.t.Context())
	f.must(err)
	return labels
}

func (f *fixture) wantLabels(want string) {
	f.t.Helper()
	var said []string
	for _, l := range f.labels() {
		said = append(said, l.Reviewer+map[bool]string{true: "+", false: "-"}[l.Approved]+l.Note)
	}
	if got := strings.Join(said, " "); got != want {
		f.t.Errorf("the labels are %q; want %q", got, want)
	}
}

func (f *fixture) importLabels(labels []ad.Feedback) int64 {
	changed, err := f.Import(f.t.Context(), func(yield func(ImportRow, error) bool) {
		for _, l := range labels {
			if !yield(func(im *Importer) bool { return im.Feedback(l) }, nil) {
				return
			}
		}
	}, false, noon)
	f.must(err)
	return changed
}

func TestSeveralReviewers(t *testing.T) {
	// A verdict is a reviewer, + or -, and a note. One that ends in ! must be refused.
	for _, c := range []struct {
		verdicts, labels string
		status           ad.Status
	}{
		{"a+ b+", "a+ b+", ad.Approved},
		{"a- b-", "a- b-", ad.Rejected},
		{"a+ b-", "a+ b-", ad.Rejected},
		{"b- a+", "b- a+", ad.Rejected},
		{"a- a+!", "a-", ad.Rejected},
		{"a+ a- a+late!", "a+ a-", ad.Rejected},
		{"a+ a+", "a+", ad.Approved},
		{"a+good a+", "a+good", ad.Approved},
		{"a+ b+ a+good c+", "a+good b+ c+", ad.Approved},
		{"a+ b- a+good b-bad b-worse", "a+good b-worse", ad.Rejected},
	} {
		t.Run(c.verdicts, func(t *testing.T) {
			f := withEdit(t)
			var last ad.Candidate
			for word := range strings.FieldsSeq(c.verdicts) {
				word, refused := strings.CutSuffix(word, "!")
				got, err := f.Review(t.Context(), verdict(word[:1], word[1] == '+', word[2:]))
				if !refused {
					f.must(err)
					last = got
				} else if ad.CodeOf(err) != ad.Conflict {
					t.Errorf("%s gave %v; want a conflict", word, err)
				}
			}
			f.wantLabels(c.labels)
			stored, _, err := f.Question(t.Context(), editID)
			if f.must(err); last.Status != c.status || stored.Status != c.status {
				t.Errorf("it was returned as %s and stored as %s; want %s", last.Status, stored.Status, c.status)
			}
		})
	}
}

func TestAnExportOfAnyReviewsImportsWithoutAChange(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 8 {
		f := withEdit(t)
		for step := range 25 {
			v := verdict(fmt.Sprint(rng.IntN(5)), rng.IntN(5) > 0, []string{"", "", "fine"}[rng.IntN(3)])
			if v.At = noon.Add(time.Duration(step) * time.Second); rng.IntN(4) == 0 {
				v.Clarity = new(0.5)
			}
			if _, err := f.Review(t.Context(), v); ad.CodeOf(err) != ad.Conflict {
				f.must(err)
			}
			exported := f.labels()
			if changed := f.importLabels(exported); changed != 0 || !reflect.DeepEqual(f.labels(), exported) {
				t.Fatalf("importing %+v changed %d labels", exported, changed)
			}
		}
		if added := withEdit(t).importLabels(f.labels()); int(added) != len(f.labels()) {
			t.Errorf("a new database took %d of %d labels", added, len(f.labels()))
		}
	}
}

func TestAnOlderExportDoesNotBringBackABareVerdict(t *testing.T) {
	f := withEdit(t)
	f.must(f.ReviewOnce(t.Context(), "1", verdict("a", true, "")))
	f.must(f.ReviewOnce(t.Context(), "2", verdict("b", true, "")))
	exported := f.labels()
	f.must(f.ReviewOnce(t.Context(), "3", verdict("a", true, "good")))
	f.importLabels(exported)
	f.wantLabels("a+good b+")
}

func TestAnInteractionCountsOnce(t *testing.T) {
	f := withEdit(t)
	setStatus := func(status ad.Status) {
		question, _, err := f.Question(t.Context(), editID)
		f.must(err)
		question.Status = status
		f.must(f.SetStatuses(t.Context(), []ad.Candidate{question.Candidate}))
	}
	setStatus(ad.Blocked)
	if err := f.ReviewOnce(t.Context(), "refused", verdict("b", true, "")); ad.CodeOf(err) != ad.Conflict {
		t.Errorf("approving a blocked candidate gave %v", err)
	}
	setStatus(ad.Pending)
	f.must(f.ReviewOnce(t.Context(), "first", verdict("a", true, "good")))
	f.must(f.ReviewOnce(t.Context(), "second", verdict("a", true, "better")))
	f.reopen()
	f.must(f.ReviewOnce(t.Context(), "first", verdict("a", true, "good")))
	f.must(f.ReviewOnce(t.Context(), "refused", verdict("b", true, "")))
	f.wantLabels("a+better")

	later := verdict("a", true, "")
	later.At = noon.Add(25 * time.Hour)
	f.must(f.ReviewOnce(t.Context(), "third", later))
	if kept := f.number(`SELECT count(*) FROM slack_interactions`); kept != 1 {
		t.Errorf("%d interactions are kept after a day", kept)
	}
}

func TestASlackMessageGoesStale(t *testing.T) {
	f := withEdit(t)
	var after int64
	wantStale := func(when string, want ...string) {
		t.Helper()
		got, latest, err := f.StaleSlackMessages(t.Context(), "C1", after)
		if f.must(err); !slices.Equal(got, want) {
			t.Fatalf("%s, %v are stale; want %v", when, got, want)
		}
		after = latest
	}
	show := func(status ad.Status) {
		_, revision, err := f.SlackMessage(t.Context(), "C1", editID)
		f.must(err)
		f.must(f.SaveSlackMessage(t.Context(), "C1", editID, "1.1", status, revision))
	}
	f.must(f.ReviewOnce(t.Context(), "1", verdict("a", true, "")))
	wantStale("with no message")
	show(ad.Pending)
	wantStale("after a verdict that overtook the post", editID)
	show(ad.Approved)
	f.must(f.ReviewOnce(t.Context(), "2", verdict("a", true, "")))
	after = 0
	wantStale("after a repeat")
	f.must(f.ReviewOnce(t.Context(), "3", verdict("a", true, "good")))
	wantStale("after a note", editID)
	show(ad.Approved)
	f.importLabels([]ad.Feedback{verdict("b", true, "")})
	wantStale("after an import", editID)
	show(ad.Approved)
	f.putAnchors("shoes", "Two")
	wantStale("after its anchor went", editID)
}
