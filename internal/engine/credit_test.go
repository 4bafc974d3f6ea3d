package engine

import (
	"fmt"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// One ad makes readers buy and is seldom clicked. The other causes nothing, but those who are about to buy click it.
func TestAConversionCampaignLearnsWhatCausesOrdersAndNotWhatIsClickedLast(t *testing.T) {
	const persuades, closes = "Shoes that last for years", "Go to the shop"
	for goal, winner := range map[ad.Goal]string{ad.ConversionGoal: persuades, ad.ClickGoal: closes} {
		r := newRig(t)
		r.put("shoes", func(c *ad.Campaign) { c.Goal, c.Policy = goal, "uniform" }, persuades, closes)
		const users = 3000
		requests, willBuy, lastClicks := make([]Request, users), make([]bool, users), map[string]int{}
		for user := range requests {
			requests[user] = Request{Campaign: "shoes", User: ad.User{ID: fmt.Sprint(user)}}
		}
		clicked := make([]string, users)
		for range 3 {
			r.now = r.now.Add(time.Hour)
			var events []ad.Event
			for user, answer := range must(r.DecideAll(t.Context(), requests)) {
				event := ad.Event{RequestID: answer.ID}
				if answer.Ad.Text == persuades {
					willBuy[user] = willBuy[user] || r.rng.Float64() < 0.1
				} else if willBuy[user] || r.rng.Float64() < 0.02 {
					event.Type, clicked[user] = ad.Click, closes
				}
				events = append(events, event)
			}
			must(r.Record(events))
		}
		r.now = r.now.Add(time.Hour)
		orders := 0.0
		for user, buys := range willBuy {
			if buys {
				must(r.Record([]ad.Event{{UserID: fmt.Sprint(user), Type: ad.Conversion}}))
				orders, lastClicks[clicked[user]] = orders+1, lastClicks[clicked[user]]+1
			}
		}
		r.put("shoes", func(c *ad.Campaign) { c.Goal = goal }, persuades, closes)
		r.ok(r.Upkeep(t.Context()))
		r.Refresh()
		for _, c := range r.ask("shoes", "").Candidates {
			if c.Text == winner && c.Probability < 0.95 || lastClicks[persuades] > 0 || lastClicks[closes] < 100 {
				t.Errorf("with the goal %s: %+v; last clicks %v", goal, c, lastClicks)
			}
		}
		credit := 0.0
		for _, count := range must(r.db.CampaignRecord(t.Context(), "shoes")).Counts {
			credit += count.Credit
		}
		if goal == ad.ConversionGoal && (credit < orders-1e-6 || credit > orders+1e-6) {
			t.Errorf("%g orders give %g of credit", orders, credit)
		}
	}
}
