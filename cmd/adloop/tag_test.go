package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/web"
)

const (
	slotWithFallback = `<div data-adloop-placement="side" style="min-height:250px"><a id="own" href="/join">Join our club</a></div>`
	fallbackShows    = `own.checkVisibility({visibilityProperty: true})`
	longPage         = `<div style="height:3000px"></div>`

	// Long enough for something that must not happen to have happened.
	aMoment, overASecond = 400 * time.Millisecond, 1400 * time.Millisecond
)

func TestTag(t *testing.T) {
	runTagTests(t, map[string]func(*tagRig){
		"journey": tagJourney, "conversions": tagConversions, "strict policy": tagUnderStrictPolicy, "space": tagSpace,
		"failures": tagFailures, "no ad": tagWithoutAnAd, "several slots": tagWithSeveralSlots, "single page": tagInASinglePageApp,
		"viewable": tagViewable, "hidden tab": tagInAHiddenTab, "prerender": tagInAPrerenderedPage, "request": tagRequest, "privacy control": tagUnderPrivacyControl,
		"markup": tagKeepsMarkupText, "pictures": tagWithBrokenPictures, "layouts": tagLayouts, "theme": tagTheme,
	})
}

func tagJourney(r *tagRig) {
	r.campaign("shoes")
	r.put("/landing", r.script())
	r.put("/thanks", web.ConversionSnippet(r.ads.URL)) // its call comes before its script
	r.open(`<script>document.cookie = "session=1"</script>` + r.snippet("side"))
	r.waitStates("filled")
	r.Want(`[part("a").innerText.split(/\s+/).join(" "), part("a").relList.contains("sponsored"), part("img").naturalWidth]`,
		[]any{"Ad Northwind Shoes for every trail Shop now", true, 480})
	r.waitReport("decisions=1", "impressions=1", "viewable=1", "clicks=0")
	r.wantNoShift()
	r.CheckAccessibility()
	r.Want(`[document.cookie, localStorage.length, sessionStorage.length]`, []any{"session=1", 0, 0})
	for _, request := range r.seen("/v1/") { // cookies know no ports, so the page's would go to the server
		if cookie := request.header.Get("Cookie"); cookie != "" {
			r.t.Errorf("%s carried the cookie %s", request.path, cookie)
		}
	}

	r.Click("[data-adloop-placement]")
	r.Wait(`/^\?from=ad&adloop_click=[\w-]+#offer$/.test(location.search + location.hash) && window.adloop`)
	r.Goto(r.shop.URL + "/thanks")
	r.waitReport("clicks=1", "conversions=1", "conversion_value=59.9")
	r.Want(`adloop.convert({order_id: "o-17", value: 59.9})`, true)
	r.waitReport("conversions=1", "conversion_value=59.9")
}

func tagConversions(r *tagRig) {
	r.campaign("shoes")
	r.put("/landing", `<p id="adloop">An element's id is a global too.</p><script>history.replaceState(0, "", "/landing")</script>`+r.script())
	land := func() {
		click, err := lookUp(r.api("POST", "/v1/decisions", `{"campaign":"shoes"}`), "click_url")
		r.must(err)
		r.Goto(click)
	}
	r.Goto(r.shop.URL + "/landing")
	r.Want(`adloop.convert({order_id: "unrelated"})`, false)
	r.wantSeen("/v1/conversions", 0)

	land()
	r.Want(`Promise.all([adloop.convert({value: "12,50 €"}), adloop.convert({value: NaN}), adloop.convert(null)])`, []any{false, false, nil})
	r.Want(`adloop.convert({order_id: 18, value: "12.50"})`, true)
	land()
	r.Want(`adloop.convert({order_id: "18", value: 12.5})`, true) // the same order, after another click
	r.waitReport("clicks=2", "conversions=1", "conversion_value=12.5")
	r.Want(`Promise.all([19, 20].map(order_id => adloop.convert({order_id, value: 1})))`, []bool{true, true}) // two orders after one click
	r.waitReport("conversions=3", "conversion_value=14.5")

	r.fault("/v1/conversions", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	r.Want(`adloop.convert({order_id: "while down", value: 2})`, false)
	r.WantNoErrors("CORS policy", "Failed to load resource")
	r.fault("/v1/conversions", nil)
	r.Goto(r.shop.URL + "/landing")
	r.waitReport("conversions=4", "conversion_value=16.5")

	r.BeforeEachPage(`{ const now = Date.now(); Date.now = () => now + 31 * 86400e3 }`)
	r.Goto(r.shop.URL + "/landing")
	r.Want(`adloop.convert({order_id: "late"}).then(sent => [sent, localStorage.length])`, []any{false, 0})

	r.BeforeEachPage(`Object.defineProperty(window, "localStorage", {get() { throw new DOMException("blocked") }})`)
	land()
	r.Want(`history.replaceState(0, "", "/cart"), adloop.convert()`, true)
	r.waitReport("conversions=5")
}

func tagUnderStrictPolicy(r *tagRig) {
	r.campaign("shoes")
	r.mu.Lock()
	r.policy = fmt.Sprintf("default-src 'none'; script-src %[1]s; connect-src %[1]s; img-src 'self'; require-trusted-types-for 'script'; trusted-types 'none'", r.ads.URL)
	r.mu.Unlock()
	r.open(r.snippet("side") + `<div data-adloop-placement="end">Join our club</div>`)
	r.waitStates("filled filled")
	r.Want(`[part("a").offsetHeight >= 250, getComputedStyle(part("a")).borderRadius, part("img").naturalWidth]`, []any{true, "10px", 480})
	r.waitReport("impressions=2", "viewable=2")
	r.wantNoShift()
}

func tagSpace(r *tagRig) {
	r.campaign("shoes")
	for page, height := range map[string]int{
		`<div data-adloop-placement="side" style="height:120px"></div>`:                                  120,
		`<div data-adloop-placement="side" style="line-height:20px">Join our club</div>`:                 20,
		`<div data-adloop-placement="side"><p style="height:60px">Join our club</p></div>`:               60,
		`<div data-adloop-placement="side" style="display:flex;height:99px"><b>Join</b><i>us</i></div>`:  99,
		longPage + `<div data-adloop-placement="side" data-adloop-layout="card">Join our club</div>`:     250,
		longPage + `<div style="display:flex"><div data-adloop-placement="side"></div></div>`:            250,
		longPage + `<div data-adloop-placement="side" data-adloop-layout="banner"></div><p>The end.</p>`: 90,
	} {
		r.open(page + r.script())
		r.waitStates("filled")
		r.Want(`[slots()[0].offsetHeight, part("a").offsetHeight, part("a").offsetWidth >= 300]`, []any{height, height, true})
		r.wantNoShift()
	}

	// The snippet holds its place in any kind of container, and under the usual style resets.
	for _, container := range []string{"display:flex", "display:flex;flex-direction:column;align-items:center", "display:grid;grid-template-columns:auto 1fr", "float:left", "width:200px"} {
		r.open(`<style>canvas { display: block; max-width: 100%; height: auto }</style><div style="` + container + `">` + r.snippet("side") + `<p>Beside it.</p></div>`)
		r.waitStates("filled")
		r.Want(`[part("a").offsetHeight >= 250, part("a").offsetWidth >= 160]`, []bool{true, true})
		r.wantNoShift()
	}

	// Nothing can hold the place of an empty div that has been painted. It stays flat unless there is an ad.
	const bare = `<div data-adloop-placement="side"></div>`
	r.open(bare + r.script())
	r.waitStates("filled")
	if r.Want(`part("a").offsetHeight`, 250); r.LayoutShift() == 0 {
		r.t.Error("the page's text moved down, but no shift was measured")
	}
	r.fault("/v1/decisions", func(http.ResponseWriter, *http.Request) { time.Sleep(aMoment) })
	r.put("/early", "<p>Above it.</p>"+strings.Replace(r.script(), " async", "", 1)+bare) // the tag comes before the div, and the ad long after
	for _, delay := range []time.Duration{0, aMoment} {                                   // in which what is above gets painted
		r.fault("/tag.js", func(http.ResponseWriter, *http.Request) { time.Sleep(delay) })
		r.Goto(r.site.URL + "/early")
		r.waitStates("filled")
		r.wantNoShift()
	}

	r.campaign("shoes", `"paused":true`)
	r.open(bare + r.script())
	r.waitStates("empty")
	r.wantNoShift()
}

func tagFailures(r *tagRig) {
	r.campaign("shoes")
	reply := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Access-Control-Allow-Origin", "*")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	hang := func(w http.ResponseWriter, request *http.Request) {
		<-request.Context().Done()
		w.WriteHeader(http.StatusGatewayTimeout)
	}
	for _, test := range []struct {
		reason string
		fault  http.HandlerFunc
	}{
		{"timeout", hang},
		{"unreachable", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }},
		{"unreachable", reply(http.StatusBadGateway, "<h1>Bad gateway</h1>")},
		{"refused", reply(http.StatusServiceUnavailable, `{"detail":"too busy"}`)},
		{"", reply(http.StatusOK, "null")},
	} {
		r.fault("/v1/decisions", test.fault)
		r.open(slotWithFallback + r.script())
		r.waitStates("empty")
		r.Want(`[slots()[0].dataset.adloopReason, `+fallbackShows+`]`, []any{test.reason, true})
		r.wantNoShift()
	}

	r.fault("/v1/decisions", func(http.ResponseWriter, *http.Request) { time.Sleep(time.Second) })
	r.open(slotWithFallback + `<ul><li data-adloop-placement="list">It can have no shadow root.</li></ul>` + r.script())
	r.waitStates("filled empty")
	r.Want(`[adloop.why()[1].reason, `+fallbackShows+`]`, []any{"error", false})
	r.waitReport("impressions=1")
	r.ads.Close() // before the viewable event
	time.Sleep(overASecond)
	r.wantNoShift()

	r.open(slotWithFallback + r.script() + web.ConversionSnippet(r.ads.URL))
	r.Want(fallbackShows, true)
	r.wantNoShift()
}

func tagWithoutAnAd(r *tagRig) {
	r.campaign("shoes", `"paused":true`)
	page := strings.Replace(slotWithFallback, "<div", `<div data-adloop-campaign="shoes"`, 1) + r.script()
	r.open(`<script>addEventListener("adloop", event => window.told = event.detail)</script>` + page)
	r.waitStates("empty")
	r.Want(`[told.placement, told.state, told.reason, slots()[0].dataset.adloopState, `+fallbackShows+`]`, []any{"side", "empty", "paused", "empty", true})
	r.wantNoShift()
	r.wantSeen("/v1/impression/", 0)

	r.put("/elsewhere", page)
	r.Goto(r.shop.URL + "/elsewhere#adloop-debug")
	r.Wait(`own.parentNode.shadowRoot?.textContent.includes("not a registered site")`)
	r.Want(`adloop.why()[0].reason`, "unknown_site")
	r.Screenshot("tag-debug")
}

func tagWithSeveralSlots(r *tagRig) {
	r.campaign("shoes", `"weight":100`)
	page := r.snippet("a") + r.snippet("b") + r.snippet("c") // the script comes three times
	r.open(page)
	r.waitStates("filled filled filled")
	r.waitReport("decisions=3", "impressions=3")
	r.wantSeen("/v1/decisions", 3)
	r.wantNoShift()

	r.campaign("boots")
	r.campaign("socks")
	r.open(page)
	r.waitStates("filled filled filled")
	r.Want(`adloop.why().map(slot => slot.campaign).sort()`, []string{"boots", "shoes", "socks"})

	r.open(r.snippet("a") + `<div data-adloop-campaign="shoes">Join</div><div hidden data-adloop-placement="phone">Join</div>`)
	r.waitStates("filled filled waiting")
	r.Want(`adloop.why().map(slot => slot.campaign == "shoes")`, []bool{false, true, false})
	r.Eval(`slots()[2].hidden = false`)
	r.waitStates("filled filled filled")
}

func tagInASinglePageApp(r *tagRig) {
	r.campaign("shoes")
	r.open(r.script())
	r.Eval(fmt.Sprintf(`after.insertAdjacentHTML("afterend", %s)`, asJSON("<aside>"+slotWithFallback+"</aside>")))
	r.waitStates("filled")
	r.Want(`slots()[0].children.length`, 1) // what a framework rendered is untouched

	// A change that touches no slot costs no search of the page.
	r.Want(`{ let searches = 0; document.querySelectorAll = () => (searches++, []); after.innerHTML = "<b>Live</b> scores";
		twoFrames().then(() => (delete document.querySelectorAll, searches)) }`, 0)

	for _, step := range []string{`location.hash = "comments"`, `history.replaceState(0, "", "?q=sho"); after.textContent = "Searching"`} {
		r.Eval(step)
		time.Sleep(aMoment)
	}
	r.wantSeen("/v1/decisions", 1)

	for i, step := range [][2]string{
		{`history.pushState(0, "", "/lakes"); after.textContent = "Lakes"`, "/lakes"},
		{`history.pushState(0, "", "?page=2"); after.textContent = "More lakes"`, "/lakes?page=2"},
		{`history.back()`, "/lakes"},
		{`location.hash = "/rivers"`, "/lakes"},
		{`adloop.refresh()`, "/lakes"},
		{`slots()[0].dataset.adloopSegment = "members"`, "/lakes"},
	} {
		r.Eval(step[0])
		r.waitReport(fmt.Sprint("decisions=", i+2), fmt.Sprint("impressions=", i+2))
		r.wantAsked("article.url="+r.site.URL+step[1], "exclude.#=0")
	}
	r.Want(`slots()[0].shadowRoot.querySelectorAll("a").length`, 1)

	r.Eval(`history.pushState(0, "", "/earthquake-kills-hundreds-death-toll-rises"); after.textContent = "News"`)
	r.waitStates("empty")
	r.Want(`[adloop.why()[0].reason, `+fallbackShows+`]`, []any{"unsafe_article", true})
	r.wantNoShift()

	// A slot that goes while its ad is on the way counts no impression.
	r.fault("/v1/decisions", func(http.ResponseWriter, *http.Request) { time.Sleep(aMoment) })
	r.Eval(`history.pushState(0, "", "/hills"); after.textContent = "Hills";
		{ const ask = fetch; window.fetch = (...args) => (slots()[0]?.remove(), ask(...args)) }`)
	r.waitReport("decisions=8")
	time.Sleep(aMoment)
	r.wantSeen("/v1/impression/", 7)
}

func tagViewable(r *tagRig) {
	r.campaign("shoes")
	r.open(longPage + slotWithFallback + longPage + r.script())
	r.waitReport("impressions=1")
	r.Eval(`window.show = share => scrollBy(0, slots()[0].getBoundingClientRect().top - innerHeight + 250 * share);
		{ const send = fetch; window.fetch = (...args) => (window.sentAt = performance.now(), send(...args)) }`)
	r.Eval(`show(0.47)`)
	time.Sleep(overASecond)
	r.Eval(`(async () => { for (let i = 0; i < 4; i++) { // more than a second in all, but never at a stretch
		show(1); await new Promise(done => setTimeout(done, 300)); show(0); await twoFrames() } })()`)
	r.Eval(`slots()[0].style.opacity = 0; show(1)`)
	time.Sleep(overASecond)
	r.wantSeen("/v1/viewable/", 0)

	r.Eval(`show(0), twoFrames().then(twoFrames).then(() => { slots()[0].style.opacity = 1; window.shownAt = performance.now(); show(0.53) })`)
	r.waitReport("viewable=1")
	r.Want(`sentAt - shownAt >= 1000`, true)
	r.Eval(`show(0), twoFrames().then(() => show(1))`)
	time.Sleep(overASecond)
	r.wantSeen("/v1/viewable/", 1)
}

func tagInAHiddenTab(r *tagRig) {
	r.campaign("shoes")
	r.put("/walks", longPage+r.snippet("side"))
	r.SetHidden(true)
	r.Goto(r.site.URL + "/walks")
	time.Sleep(aMoment)
	r.Want(`[document.hidden, adloop.why()[0].state]`, []any{true, "waiting"})
	r.wantSeen("/v1/", 0)

	r.SetHidden(false)
	r.waitReport("impressions=1")
	scrolled := time.Now()
	r.Eval(`after.scrollIntoView(), twoFrames()`)
	if r.SetHidden(true); time.Since(scrolled) < time.Second { // or else a busy machine has let the second pass
		time.Sleep(overASecond)
		r.wantSeen("/v1/viewable/", 0)
	}
	r.SetHidden(false)
	r.waitReport("viewable=1")
}

// The page only claims to be prerendered, by the property and the event that browsers use.
func tagInAPrerenderedPage(r *tagRig) {
	r.campaign("shoes")
	r.open(`<script>Object.defineProperty(document, "prerendering", {value: true, writable: true})</script>` + r.snippet("side"))
	time.Sleep(aMoment)
	r.wantSeen("/v1/", 0)
	r.Eval(`document.prerendering = false; document.dispatchEvent(new Event("prerenderingchange"))`)
	r.waitReport("decisions=1", "impressions=1")
}

func tagRequest(r *tagRig) {
	r.campaign("shoes", `"targeting":{"topics":["outdoors"],"keywords":["hiking"]}`)
	const metas = `<meta name="Keywords" content="maps, hiking,"><meta property="article:tag" content="lakes"><meta property="article:section" content="Outdoors">`
	r.open(metas + r.snippet("side"))
	r.waitStates("filled")
	r.wantAsked("placement=side", "article.url="+r.site.URL+"/walks", "article.topic=Outdoors", `article.keywords=["maps","hiking","lakes"]`)

	r.open(metas + `<div data-adloop-placement="side" data-adloop-user="u1" data-adloop-segment="runners" data-adloop-campaign="shoes"
		data-adloop-topic="outdoors" data-adloop-keywords="hiking, boots" data-adloop-layout="text" data-adloop-label="Anzeige">Join</div>` + r.script())
	r.waitStates("filled")
	r.wantAsked("campaign=shoes", "user.id=u1", "user.segment=runners", "article.topic=outdoors", `article.keywords=["hiking","boots"]`)
	r.Want(`[part("a").dataset.layout, part("b").textContent]`, []string{"text", "Anzeige"})

	// Stuffed meta tags must not cost the page its ad.
	r.open(metas + fmt.Sprintf(`<meta name="keywords" content="%s,%s">`, strings.Repeat("long ", 200), strings.Repeat("walks,", 20000)) + r.snippet("side"))
	r.waitStates("filled")
}

func tagUnderPrivacyControl(r *tagRig) {
	r.campaign("shoes")
	r.BeforeEachPage(`navigator.globalPrivacyControl = true`)
	r.open(`<div data-adloop-placement="side" data-adloop-user="u1" data-adloop-segment="runners">Join</div>` + r.script())
	r.waitStates("filled")
	r.wantAsked("user={}")

	r.put("/landing", r.script())
	r.Click("[data-adloop-placement]")
	r.Wait(`location.pathname == "/landing" && window.adloop`)
	r.Want(`adloop.convert({order_id: "o-1"}).then(sent => [sent, localStorage.length])`, []any{false, 0})
	r.wantSeen("/v1/conversions", 0)
}
