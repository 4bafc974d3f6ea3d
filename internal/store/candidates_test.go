package store

import (
	"fmt"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
)

func editOf(parent int32, text string, status ad.Status) ad.Candidate {
	creative := ad.Creative{Text: text, Layout: "card"}
	return ad.Candidate{
		ID: ad.CandidateID("shoes", creative, 0), CampaignID: "shoes", Parent: parent, Creative: creative, Status: status, CreatedAt: noon, Origin: &ad.Origin{},
	}
}

func (f *fixture) addEdits(edits ...ad.Candidate) {
	f.must(f.FinishWriting(f.t.Context(), ad.Job{CampaignID: "shoes"}, edits))
}

func (f *fixture) reviewText(text string, approved bool) {
	_, err := f.Review(f.t.Context(), ad.Feedback{CandidateID: editOf(0, text, "").ID, Approved: approved, At: noon})
	f.must(err)
}

func (f *fixture) wantPool(want string) {
	f.t.Helper()
	candidates, err := f.Candidates(f.t.Context(), CandidateFilter{CampaignID: "shoes", Limit: 100})
	f.must(err)
	var pool []string
	for _, c := range candidates {
		pool = append(pool, fmt.Sprint(c.Text, " ", c.AnchorID, " ", c.Status))
	}
	if got := strings.Join(pool, ", "); got != want {
		f.t.Errorf("the pool is %s; want %s", got, want)
	}
}

func TestCandidatesFollowTheirAnchors(t *testing.T) {
	f := newFixture(t)
	f.addEdits(editOf(1, "One more", ad.Pending), editOf(2, "Two more", ad.Approved))
	f.reviewText("Three", false)
	f.putAnchors("shoes", "Two", "Three", "Four")
	f.addEdits(editOf(1, "One late", ad.Pending), editOf(2, "Two more", ad.Pending), editOf(3, "Three more", ad.Pending))
	f.wantPool("One a1 retired, Two a1 approved, Three a2 rejected, One more a1 retired, Two more a1 approved, Four a3 approved")
	f.putAnchors("shoes", "One")
	f.wantPool("One a1 approved, Two a1 retired, Three a2 rejected, One more a1 pending, Two more a1 retired, Four a3 retired")
}

func TestWithdrawYieldsToALaterReview(t *testing.T) {
	f := newFixture(t)
	f.addEdits(editOf(1, "A", ad.Approved), editOf(1, "B", ad.Approved), editOf(1, "C", ad.Approved))
	record, err := f.CampaignRecord(t.Context(), "shoes")
	f.must(err)
	f.reviewText("A", true)
	f.reviewText("B", false)
	edits := record.Candidates[3:]
	for i := range edits {
		edits[i].Status = ad.Pending
	}
	f.must(f.SetStatuses(t.Context(), edits))
	f.must(f.SetStatuses(t.Context(), nil))
	f.wantPool("One a1 approved, Two a2 approved, Three a3 approved, A a1 approved, B a1 rejected, C a1 pending")
}
