package web_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestCapIsExactUnder64Clients(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes", `"max_impressions":500`)
	var ads atomic.Int64
	var clients sync.WaitGroup
	for client := range 64 {
		clients.Go(func() {
			for i := range 12 {
				if d := a.decide("shoes"); d.at("ad") != nil {
					ads.Add(1)
					a.send("", "GET "+d.text("click_url"), "")
				}
				if client == 0 { // each edit loads the campaign again
					a.putCampaign("shoes", fmt.Sprintf(`"max_impressions":500,"brief":"Edit %d"`, i))
				}
			}
		})
	}
	clients.Wait()
	if ads.Load() != 500 {
		t.Errorf("%d ads were handed out", ads.Load())
	}
	a.report("shoes").want("decisions", 500, "clicks", 500, "no_ad.capped", 64*12-500)
	a.restart()
	a.decide("shoes").want("reason", "capped")
	a.putCampaign("shoes", `"max_impressions":501`)
	a.decide("shoes").want("reason", "ranked")
	a.decide("shoes").want("reason", "capped")
}

func TestFlightAcrossADaylightSavingChange(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes", `"start":"2027-03-28","end":"2027-03-28","time_zone":"Europe/Berlin"`) // a day of 23 hours
	for at, reason := range map[string]string{
		"2027-03-27T22:59:59Z": "not_started", "2027-03-27T23:00:00Z": "ranked", "2027-03-28T21:59:59Z": "ranked", "2027-03-28T22:00:00Z": "ended",
	} {
		a.setTime(at)
		a.decide("shoes").want("reason", reason)
	}
	a.putCampaign("shoes", `"paused":true`)
	a.decide("shoes").want("reason", "paused", "ad", nil)
}

func TestACampaignReadsBackAsItCanBePut(t *testing.T) {
	a := newAPI(t)
	put := a.ok("PUT /v1/campaigns/shoes", `{"brand": "Northwind", "brief": "Trail shoes, plain-spoken", "destination": "https://example.com/shoes",
		"anchors": [{"id": "a", "text": "Shoes for {topic|every trail}", "cta": "Shop now", "image_url": "", "layout": "card"}],
		"avoid": ["injury"], "generate": 5, "policy": "epsilon-greedy:0.1", "top_k": 5,
		"weights": {"performance": 1, "quality": 0.5, "novelty": 0.1, "duplicate": 0.5},
		"safety": {"threshold": 0.5, "block": ["conflict", "disaster", "crime"], "wait_until_read": false},
		"holdout": 0.1, "paused": false, "start": "2027-03-01", "end": "2027-03-31", "time_zone": "Europe/Berlin", "max_impressions": 100000}`)
	got, before := a.ok("GET /v1/campaigns/shoes", ""), a.contents()
	a.ok("PUT /v1/campaigns/shoes", string(got.body))
	if string(got.body) != string(put.body) || a.contents() != before {
		t.Errorf("%s reads back as %s", put.body, got.body)
	}
}

func TestReportsAndTheCostOfBlocking(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes")
	a.putCampaign("boots")
	a.ok("GET /v1/report", "").want("decisions", 0, "click_rate", 0, "blocking.share", 0, "holdout.verdict", "too_early", "holdout.lift", nil)
	for i := range 12 {
		if d := a.decide("shoes"); i < 6 {
			a.post(event(d, []string{"click", "impression", "viewable"}[i%3]))
		}
	}
	for range 4 {
		a.decide("shoes", supplied("https://news.example/1", attack))
	}
	category := a.decide("boots", supplied("https://news.example/1", attack)).text("category")
	a.post(event(a.decide("boots"), "click"))
	a.work()
	a.report("shoes").want("decisions", 12, "impressions", 6, "viewable", 2, "clicks", 2, "click_rate", 1.0/3, "no_ad.unsafe_article", 4,
		"blocking.requests", 4, "blocking.share", 0.25, "blocking.lost_impressions", 2, "blocking.categories."+category, 4,
		"blocking.articles.0.url", "https://news.example/1", "blocking.articles.0.title", attack.Title, "blocking.articles.0.requests", 4)
	a.ok("GET /v1/report", "").want("decisions", 13, "impressions", 7, "clicks", 3, "blocking.articles.0.requests", 5)
	a.wantMetrics(`adloop_decisions_total{reason="ranked"} 13`, `adloop_no_ad_total{reason="unsafe_article"} 5`,
		"adloop_decision_seconds_count 18", "adloop_campaigns 2", "adloop_articles 1", "adloop_jobs 0", "adloop_store_up 1")
}

func TestReportComparesWithTheHoldout(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes", `"holdout":0.5`)
	var events []string
	shown, clicks := map[string]float64{}, map[string]float64{}
	for i := range 600 {
		d, kind := a.decide("shoes"), "impression"
		reason := d.text("reason")
		if shown[reason]++; i%10 == 0 || reason == "ranked" && i%2 == 0 {
			kind = "click"
			clicks[reason]++
		}
		events = append(events, event(d, kind))
	}
	a.post(events...)
	r := a.report("shoes").want("holdout.verdict", "better", "holdout.impressions", shown["holdout"], "holdout.clicks", clicks["holdout"])
	want := clicks["ranked"]/shown["ranked"]/(clicks["holdout"]/shown["holdout"]) - 1
	if lift, _ := r.at("holdout.lift").(float64); lift < want-0.01 || lift > want+0.01 {
		t.Errorf("the holdout is %v; want a lift of %g", r.at("holdout"), want)
	}
}

func TestShutdownLetsARequestFinish(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	a.must(err)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	closed, served := make(chan struct{}), make(chan error)
	go func() {
		served <- a.server.Load().Serve(ctx, &watchedListener{listener, sync.OnceFunc(func() { close(closed) })})
	}()

	conn, err := net.Dial("tcp", listener.Addr().String())
	a.must(err)
	defer conn.Close()
	body := decisionBody("shoes")
	fmt.Fprintf(conn, "POST /v1/decisions HTTP/1.1\r\nHost: ads.example\r\nAuthorization: Bearer %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", a.keys["server"], len(body))
	_, err = conn.Read(make([]byte, 1)) // the handler has asked for the body
	a.must(err)
	stop()
	<-closed
	fmt.Fprint(conn, body)
	reply, err := io.ReadAll(conn)
	a.must(err)
	a.must(<-served)
	if !strings.Contains(string(reply), fmt.Sprint("HTTP/1.1 ", http.StatusOK)) {
		t.Errorf("the reply is %s", reply)
	}
	a.report("shoes").want("decisions", 1)
}

type watchedListener struct {
	net.Listener
	onClose func()
}

func (l *watchedListener) Close() error {
	defer l.onClose()
	return l.Listener.Close()
}
