package console

import (
	"net/url"
	"reflect"
	"testing"
)

// FuzzCampaignForm wants a form either to name its fault, or to give a campaign that the editor shows and saves unchanged.
func FuzzCampaignForm(f *testing.F) {
	f.Add(campaignValues(new(parseCampaign(fullCampaign))).Encode())
	f.Add(campaignValues(&soundCampaign).Encode())
	f.Fuzz(func(t *testing.T, body string) {
		values, _ := url.ParseQuery(body)
		typed := newForm(values)
		merged, _ := typed.merge(&soundCampaign, &soundCampaign)
		saved := typed.check(merged)
		if (saved == nil) != typed.failed() {
			t.Fatalf("got %+v with the faults %v", saved, typed.Errors)
		} else if saved == nil {
			return
		}
		shown := newForm(campaignValues(saved))
		merged, _ = shown.merge(saved, saved)
		if again := shown.check(merged); !reflect.DeepEqual(again, saved) {
			t.Fatalf("%+v became %+v, with the faults %v", saved, again, shown.Errors)
		}
	})
}
