package campaignfile

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
	"github.com/adloop/adloop/internal/table"
)

func read(content []byte, maxRows int, stored ...*ad.Campaign) ([]*ad.Campaign, error) {
	r, err := table.Open("-", table.Options{Columns: Columns(), Stdin: bytes.NewReader(content)})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return Read(r, stored, "", maxRows)
}

func spell(t *testing.T, sheet string, stored ...*ad.Campaign) string {
	t.Helper()
	campaigns, err := read([]byte(sheet), 0, stored...)
	if err != nil {
		t.Fatal(err)
	}
	spelt, _ := json.Marshal(campaigns)
	return string(spelt)
}

func TestAMediaPlanReadsAsTheCleanSheet(t *testing.T) {
	want := spell(t, "id,brand,destination,text,cta,start,end,max_impressions,max_daily_impressions,devices,holdout,layout\n"+
		"shoes,Northwind,https://example.com,Light shoes,Shop now,2030-03-01,2030-03-31,1200000,50000,mobile;tablet,0.2,banner\n")
	got := spell(t, "Media plan for March,,,,,,,,,,,\n,,,,,,,,,,,\nCampaign,Advertiser,Landing page,Ad text,Button text,Start date,Last day,Ads in all,Daily cap,Device,Holdout,Shape\n"+
		`shoes,Northwind,https://example.com,Light shoes,Shop now,1 Mar 2030,31 Mar 2030,"1,200,000","50,000","Phone, Tablet",20%,Banner`+"\n")
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestMergedCellsAreNamed(t *testing.T) {
	if _, err := read([]byte("id,brand,destination,text\nshoes,A,https://example.com,One\n,,,Two\n"), 0); !strings.Contains(fmt.Sprint(err), "3: the id is empty") {
		t.Error(err)
	}
}

func TestACompressedFileCannotFillTheMemory(t *testing.T) {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	fmt.Fprintln(w, "id,brief")
	for i := range 900 {
		fmt.Fprintf(w, "c%d,%s\n", i, strings.Repeat("x", 2*bytesInRow))
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := read(file.Bytes(), 1000); !strings.Contains(fmt.Sprint(err), "more text than the limit of 1 MB") {
		t.Error(err)
	}
}

// FuzzRead wants whatever is read to be a campaign that the API would take too, unchanged.
func FuzzRead(f *testing.F) {
	var example bytes.Buffer
	if err := WriteExample(&example); err != nil {
		f.Fatal(err)
	}
	f.Add(example.Bytes())
	f.Add([]byte(`{"id":"a","brand":"A","destination":"https://example.com","anchors":[{"text":"x"}],"text":"y","safety":{"block":[]},"targeting":{"sites":["a.example"]},"frequency_cap":{"impressions":2}}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		campaigns, _ := read(content, 100)
		for _, c := range campaigns {
			spelt, err := json.Marshal(c)
			var again ad.Campaign
			if err != nil || json.Unmarshal(spelt, &again) != nil || decide.Check(&again) != nil {
				t.Fatalf("%s is no campaign", spelt)
			}
			if respelt, _ := json.Marshal(&again); !bytes.Equal(spelt, respelt) {
				t.Fatalf("%s became %s", spelt, respelt)
			}
		}
	})
}

func TestAMisspeltRestraintIsRefused(t *testing.T) {
	for heading, refused := range map[string]bool{"Max impresions": true, "pasued": true, "keyword": true, "Ends": true, "Active": true, "Negative keywords": true, "Sizes": false, "Status": false, "Notes": false} {
		_, err := read([]byte("id,brand,destination,text,"+heading+"\nshoes,A,https://example.com,One,1\n"), 0)
		if refused != strings.Contains(fmt.Sprint(err), "looks like") || !refused && err != nil {
			t.Errorf("%s: %v", heading, err)
		}
	}
}

func TestACampaignThatIsPausedElsewhereDoesNotStartHere(t *testing.T) {
	const sheet = "id,brand,destination,text,Status%s\nshoes,A,https://example.com,One,Paused%s\n"
	if _, err := read(fmt.Appendf(nil, sheet, "", ""), 0); !strings.Contains(fmt.Sprint(err), `2: status is "Paused"`) {
		t.Error(err)
	}
	spell(t, fmt.Sprintf(sheet, ",paused", ",no"))
}

func TestEverySettingHasALimitOfSize(t *testing.T) {
	for _, s := range settings {
		if _, err := read([]byte("id;"+s.column+"\nc;["+strings.Repeat("{},", maxSettingBytes/3)+"{}]\n"), 0); !strings.Contains(fmt.Sprint(err), "limit of 1 MB") {
			t.Errorf("%s: %v", s.column, err)
		}
	}
}

func TestWordsForNothingAreEmptyCells(t *testing.T) {
	const header = "id,brand,destination,text,segments,cta,image_url,keywords,max_impressions,paused,end\nshoes,NA,https://example.com,One,NA,"
	want := spell(t, header+",,,,,\n")
	if got := spell(t, header+"-,NULL,n/a,None,NA,-\n"); got != want || strings.Count(got, `"NA"`) != 2 {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if _, err := read([]byte(header+",,,?,,\n"), 0); err == nil {
		t.Error("a cap that is not known yet was taken for none")
	}
}

func TestAccentsApartAndHardSpacesInListsReadAsTyped(t *testing.T) {
	const sheet = "id,brand,destination,text,cta,keywords\nshoes,Caf\u00e9,https://example.com,Caf\u00e9,Caf\u00e9,caf\u00e9 noir\n"
	if got, want := spell(t, strings.NewReplacer("\u00e9", "e\u0301", " ", "\u00a0").Replace(sheet)), spell(t, sheet); got != want {
		t.Errorf("got  %+q\nwant %+q", got, want)
	}
}

func TestASheetChangesOnlyTheSettingsThatItHasColumnsFor(t *testing.T) {
	const header, row = "id,brand,destination,text", "\nshoes,A,https://example.com,"
	const others = ",paused,max_impressions,sites,keywords,frequency_cap,frequency_hours"
	stored, err := read([]byte(header+others+row+"Old,yes,1000,a.example,trail,3,12\n"), 0)
	if err != nil {
		t.Fatal(err)
	}
	before, _ := json.Marshal(stored)
	const asJSON = `{"id":"shoes","brand":"A","destination":"https://example.com","anchors":[{"text":"New"}]}`
	for sheet, want := range map[string]string{
		header + row + "New":                              header + others + row + "New,yes,1000,a.example,trail,3,12",
		header + ",paused,sites" + row + "New,,b.example": header + others + row + "New,no,1000,b.example,trail,3,12",
		header + ",max_impressions,sites" + row + "New,,": header + others + row + "New,yes,,,trail,3,12",
		header + ",frequency_cap" + row + "New,":          header + others + row + "New,yes,1000,a.example,trail,,",
		header + ",frequency_cap" + row + "New,5":         header + others + row + "New,yes,1000,a.example,trail,5,12",
		header + ",frequency_hours" + row + "New,6":       header + others + row + "New,yes,1000,a.example,trail,3,6",
		header + "\nboots,A,https://example.com,New":      header + "\nboots,A,https://example.com,New",
		asJSON: asJSON,
	} {
		if got, want := spell(t, sheet+"\n", stored...), spell(t, want+"\n"); got != want {
			t.Errorf("%q:\ngot  %s\nwant %s", sheet, got, want)
		}
	}
	if after, _ := json.Marshal(stored); !bytes.Equal(before, after) {
		t.Errorf("the stored campaigns became %s", after)
	}
}
