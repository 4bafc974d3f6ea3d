package store

import (
	"reflect"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

func (f *fixture) wantDue(at time.Time, kind ad.JobKind, want ...ad.Job) {
	f.t.Helper()
	jobs, err := f.DueJobs(f.t.Context(), at, kind, 10)
	f.must(err)
	for i := range jobs {
		jobs[i].Due = jobs[i].Due.UTC()
	}
	if !reflect.DeepEqual(jobs, want) {
		f.t.Errorf("due are %+v; want %+v", jobs, want)
	}
}

func (f *fixture) finishReading(job ad.Job) {
	f.must(f.FinishReading(f.t.Context(), []ad.Job{job}, []ad.ArticleUpdate{func(*ad.Document) *ad.Document { return &ad.Document{URL: job.URL} }}))
}

func TestJobsSurviveAReopenUntilTheyEnd(t *testing.T) {
	f := newFixture(t)
	fetch := ad.Job{Article: 1, URL: "https://example.com/1", Due: noon}
	write := ad.Job{Article: 1, URL: fetch.URL, CampaignID: "shoes", Due: noon}
	f.commit(ad.Batch{Jobs: []ad.Job{fetch, write, fetch}})
	f.reopen()
	f.wantDue(noon, ad.FetchJob, fetch)
	f.wantDue(noon, ad.WriteJob) // writing waits for the article

	later := fetch
	later.Due, later.Attempts = noon.Add(time.Second), 1
	f.must(f.PostponeJob(t.Context(), later))
	f.commit(ad.Batch{Jobs: []ad.Job{fetch}})
	f.reopen()
	f.wantDue(noon, ad.FetchJob)
	f.wantDue(later.Due, ad.FetchJob, later)

	f.finishReading(later)
	f.wantDue(noon, ad.WriteJob, write)
	f.must(f.FinishWriting(t.Context(), write, nil))
	f.reopen()
	if n, err := f.CountJobs(t.Context()); n != 0 || err != nil {
		t.Errorf("%d jobs are left, %v", n, err)
	}
}

func TestTextSuppliedDuringAReadIsNotLost(t *testing.T) {
	f := newFixture(t)
	fetch := ad.Job{Article: 1, URL: "https://example.com/1", Due: noon}
	first, second := fetch, fetch
	first.Page, second.Page = &ad.Page{Title: "First", Text: "Draft"}, &ad.Page{Title: "Second", Text: "Final"}
	f.commit(ad.Batch{Jobs: []ad.Job{fetch, first, second, fetch}})
	f.finishReading(fetch)
	f.finishReading(first)
	f.reopen()
	f.wantDue(noon, ad.FetchJob)
	f.wantDue(noon, ad.ReadJob, second)
}
