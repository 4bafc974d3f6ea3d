package engine

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
)

func (r *rig) offered(url string) (edits int) {
	return len(r.ask("shoes", url).Candidates) - 2
}

func TestAnApprovedEditIsReusedWhereItFits(t *testing.T) {
	r := shoeRig(t)
	url := r.publish("shoes", "a", marathonPage)
	if r.offered(url) != 0 {
		t.Fatal("an edit is offered before its review")
	}
	written := len(r.candidates(ad.Pending))
	r.approveAll()
	alike := r.publish("shoes", "b", ad.Page{Title: "How marathon training changes you", Text: "Runners find that marathon training and long runs make running easy."})
	if r.offered(url) != written || r.offered(alike) == 0 {
		t.Errorf("of %d edits, their article is offered %d and one like it %d", written, r.offered(url), r.offered(alike))
	}
	if unlike := r.publish("shoes", "c", breadPage); r.offered(unlike) != 0 || len(r.candidates(ad.Pending)) == 0 {
		t.Errorf("an unlike article is offered %d edits and gets %d of its own, want none and some", r.offered(unlike), len(r.candidates(ad.Pending)))
	}
}

func TestANewAvoidListWithdrawsApprovedEdits(t *testing.T) {
	r := shoeRig(t)
	url := r.publish("shoes", "a", marathonPage)
	r.approveAll()
	approved := r.offered(url)
	r.put("shoes", func(c *ad.Campaign) { c.Avoid = []string{"marathon"} }, "Shoes for {topic|every trail}", "Light and quick")
	for _, c := range r.ask("shoes", url).Candidates {
		if strings.Contains(c.Text, "marathon") {
			t.Errorf("%q is still offered", c.Text)
		}
	}
	if len(r.candidates(ad.Blocked)) == 0 {
		t.Error("no edit is recorded as blocked")
	}
	r.put("shoes", nil, "Shoes for {topic|every trail}", "Light and quick")
	if r.offered(url) != approved {
		t.Errorf("%d of %d edits are back once the word is allowed again", r.offered(url), approved)
	}
}

func TestEditsGoWithTheirAnchor(t *testing.T) {
	r := shoeRig(t)
	url := r.publish("shoes", "a", marathonPage)
	r.approveAll()
	r.put("shoes", nil, "Boots for {topic|every trail}", "Light and quick")
	if r.offered(url) != 0 || len(r.candidates(ad.Approved)) != 0 {
		t.Errorf("%d edits of a removed anchor are offered", r.offered(url))
	}
	r.put("shoes", nil, "Shoes for {topic|every trail}", "Light and quick")
	if r.offered(url) == 0 {
		t.Error("the edits did not return with their anchor")
	}
}

func TestReviewersGetNoMoreThanTheirBudget(t *testing.T) {
	r := newRig(t)
	const campaigns = 10
	for i := range campaigns {
		r.put(fmt.Sprint("c", i), nil, "Made for {topic|you}")
	}
	day := func() int {
		for _, page := range []ad.Page{marathonPage, breadPage} {
			url := r.publish("c0", page.Title[:4], page)
			for range 3 {
				r.now = r.now.Add(time.Hour)
				for i := range campaigns {
					r.ask(fmt.Sprint("c", i), url)
				}
				r.ok(r.Upkeep(t.Context()))
				r.work()
			}
		}
		return len(r.candidates(ad.Pending))
	}
	if queued := day(); queued != DefaultReviewsPerDay {
		t.Errorf("%d candidates went to review on the first day, want %d", queued, DefaultReviewsPerDay)
	}
	r.restart()
	if queued := day(); queued != DefaultReviewsPerDay {
		t.Errorf("a restart raised that to %d", queued)
	}
	r.now = r.now.Add(24 * time.Hour)
	if queued := day(); queued <= DefaultReviewsPerDay || queued > 2*DefaultReviewsPerDay {
		t.Errorf("%d after the second day", queued)
	}
}

// trustingRig has a quality model that passes plain edits.
func trustingRig(t *testing.T) *rig {
	r := shoeRig(t)
	good, bad := strings.Fields("marathon training,long runs,park paths,easy running,sourdough bread,home baking,beginners"), strings.Fields("WOW!!! SHOCKING!!! SECRET!!! TRICK!!!")
	var labels []store.ImportRow
	for i := range 1600 {
		f := ad.Feedback{Text: fmt.Sprintf("Shoes for %s %x", strings.ReplaceAll(good[i/2%len(good)], ",", " "), i), Brand: "Northwind", Approved: i%2 == 0, At: r.now}
		if !f.Approved {
			f.Text = fmt.Sprintf("CLICK %s %x", bad[i/2%len(bad)], i)
		}
		labels = append(labels, func(im *store.Importer) bool { return im.Feedback(f) })
	}
	r.load(labels...)
	r.ok(r.Upkeep(t.Context()))
	return r
}

func TestRejectionsEndTheTrustInTheQualityModel(t *testing.T) {
	r := trustingRig(t)
	marathon, bread := r.publish("shoes", "a", marathonPage), r.publish("shoes", "b", breadPage)
	passed := r.candidates(ad.Approved)
	for _, c := range passed[:3] {
		must(r.db.Review(t.Context(), ad.Feedback{CandidateID: c.ID, At: r.now}))
	}
	r.ok(r.Sync(t.Context()))
	for range 2 { // the second time, after a restart
		r.ask("shoes", marathon)
		r.work()
		if offered := r.offered(marathon) + r.offered(bread); offered > 0 || len(passed) <= 3 {
			t.Errorf("%d unreviewed edits are offered after 3 of %d passes were rejected", offered, len(passed))
		}
		r.restart()
	}
}

// rebranded has a trusting rig's labels as another brand's.
type rebranded struct{ *store.Store }

func (s rebranded) ApprovalsByBrand(ctx context.Context) (map[string]int, error) {
	approvals, err := s.Store.ApprovalsByBrand(ctx)
	approvals["Contoso"], approvals["Northwind"] = 800, approvals["Northwind"]-800
	return approvals, err
}

func TestOneBrandsLabelsDoNotLetAnothersEditsSkipReview(t *testing.T) {
	r := trustingRig(t)
	r.store = rebranded{r.db}
	r.ok(r.loadModels(t.Context()))
	r.ok(r.Sync(t.Context()))
	r.publish("shoes", "a", marathonPage)
	held := r.candidates(ad.Pending)
	if len(r.candidates(ad.Approved)) > 0 || !strings.Contains(fmt.Sprint(held), "this brand") {
		t.Fatalf("passed %v, and held %v", r.candidates(ad.Approved), held)
	}
	for i := range fewestApproved - len(held) {
		r.load(func(im *store.Importer) bool {
			return im.Feedback(ad.Feedback{Text: fmt.Sprint("Shoes ", i), Brand: "NORTHWIND", Approved: true, At: r.now})
		})
	}
	r.approveAll()
	if r.publish("shoes", "b", breadPage); len(r.candidates(ad.Approved)) == len(held) {
		t.Errorf("after %d approvals nothing passes: %v", fewestApproved, r.candidates(ad.Pending))
	}
}

func TestTrustInABrandReloadsOnlyItsCampaigns(t *testing.T) {
	r := trustingRig(t)
	for _, step := range []struct {
		brands map[string]bool
		want   string
	}{
		{map[string]bool{"northwind": true}, "[]"},
		{map[string]bool{"northwind": true, "contoso": true}, "[]"},
		{map[string]bool{"contoso": true}, "[shoes]"},
		{nil, "[shoes]"},
	} {
		m := *r.models.Load()
		m.Brands, r.outdated = step.brands, nil
		if r.useModels(&m); fmt.Sprint(r.outdated) != step.want {
			t.Errorf("trust in %v reloads %v, want %s", step.brands, r.outdated, step.want)
		}
	}
}

func TestIllnessIsNotAdCopy(t *testing.T) {
	r := trustingRig(t)
	r.publish("shoes", "a", ad.Page{Title: "Walking during chemotherapy treatment", Text: "Gentle walks help with chemotherapy treatment. " +
		"People with breast cancer say that gentle walks make chemotherapy treatment easier, as does grief counselling."})
	for _, c := range r.candidates("") {
		if strings.Contains(c.Text, "chemo") || strings.Contains(c.Text, "cancer") || strings.Contains(c.Text, "grief") {
			t.Errorf("%q was written", c.Text)
		}
	}
	if len(r.candidates("")) == 0 {
		t.Error("nothing was written, so the test shows nothing")
	}
}

func TestAnEditThatNamesACityStaysWithThatCity(t *testing.T) {
	r := shoeRig(t)
	trip := func(city string) ad.Page {
		return ad.Page{Title: "A weekend in " + city, Text: fmt.Sprintf("Flights to %[1]s are short. In %[1]s, the hotel and the museum are a walk apart, and a holiday in %[1]s suits any traveller.", city)}
	}
	paris := r.publish("shoes", "a", trip("Paris"))
	r.approveAll()
	for url, want := range map[string]bool{paris: true, r.publish("shoes", "b", trip("Lisbon")): false} {
		if got := strings.Contains(fmt.Sprint(r.ask("shoes", url).Candidates), "Paris"); got != want {
			t.Errorf("%s: Paris is offered: %t", url, got)
		}
	}
}

func TestEditsSkipReviewOnlyWhileTheQualityModelIsTrusted(t *testing.T) {
	r := trustingRig(t)
	url := r.publish("shoes", "a", marathonPage)
	if r.offered(url) == 0 {
		t.Fatalf("no edit passed, after %+v", must(r.db.Runs(t.Context(), ad.QualityLoop, 1)))
	}
	r.ok(r.db.Rollback(t.Context(), ad.QualityLoop))
	r.ok(r.Sync(t.Context()))
	if r.offered(url) != 0 || len(r.candidates(ad.Pending)) == 0 {
		t.Errorf("after a rollback %d unreviewed edits are offered", r.offered(url))
	}
}
