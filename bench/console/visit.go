package main

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/adloop/adloop/bench/internal/sitedata"
)

// A visitor is a browser that loads pages, and not what they refer to.
type visitor struct {
	client *http.Client
	base   string
}

func newVisitor(base string) *visitor {
	jar, _ := cookiejar.New(nil) // it has no options to get wrong
	return &visitor{&http.Client{Jar: jar}, base}
}

// A visit is one page's answer.
type visit struct {
	body    string
	took    time.Duration
	partial bool // the page will load again for figures that were not ready
}

func (v *visitor) load(path string, form url.Values) (visit, error) {
	began, send := time.Now(), v.client.Get
	if form != nil {
		send = func(address string) (*http.Response, error) { return v.client.PostForm(address, form) }
	}
	response, err := send(v.base + path)
	if err != nil {
		return visit{}, err
	}
	defer response.Body.Close() //nolint:errcheck // it has been read
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", path, response.Status)
	}
	return visit{string(body), time.Since(began), response.Header.Get("Refresh") != ""}, err
}

var (
	csrfToken = regexp.MustCompile(`name="csrf" content="([^"]*)"`)
	pageLink  = regexp.MustCompile(`<a [^>]*href="(/console/[^"#]*|\?[^"#]*)`)
	// particular matches what tells apart pages of one kind.
	particular = regexp.MustCompile(`campaign-\d+|\bc[0-9a-f]{16}\b|(page|skip|before|segment|task|from|to)=[^&]*`)
)

func (v *visitor) submit(path string, form url.Values) error {
	page, err := v.load("/console/account", nil) // or the form to sign in
	if err == nil {
		form.Set("csrf", csrfToken.FindStringSubmatch(page.body)[1])
		_, err = v.load(path, form)
	}
	return err
}

// timeAll follows links to one page of each kind. The first link is to the largest, since lists begin with that.
func (v *visitor) timeAll(key string) error {
	// Signing in must not lead to the overview, whose first load is to be timed.
	if err := v.submit("/console/sign-in", url.Values{"key": {key}, "next": {"/console/account"}}); err != nil {
		return err
	}
	queue := []string{"/console/", "/console/start", "/console/results?campaign=" + sitedata.CampaignID(0), "/console/campaigns?q=brand+7",
		"/console/why?placement=sidebar&url=" + sitedata.ArticleURL(0), "/console/blocked?campaign=" + sitedata.CampaignID(0), "/console/review?campaign=" + sitedata.CampaignID(0)}
	seen, slow, slowest := map[string]bool{}, 0, time.Duration(0)
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(out, "FIRST\tMEDIAN\tWORST\tWHOLE AFTER\tKB\tPAGE (ms)")
	for ; len(queue) > 0; queue = queue[1:] {
		path, kind := queue[0], particular.ReplaceAllString(queue[0], "$1")
		if seen[kind] || strings.HasPrefix(path, "/console/export/") {
			continue
		}
		if *whatIf { // an equal question joins the one that is running
			if err := v.submit("/console/what-if", url.Values{"policy": {"uniform"}, "period": {"all"}}); err != nil {
				return err
			}
		}
		body, worst, err := v.timePage(out, path)
		if err != nil {
			return err
		}
		if seen[kind], slowest = true, max(slowest, worst); worst > *budget {
			slow++
		}
		for _, link := range pageLink.FindAllStringSubmatch(body, -1) {
			here, _, _ := strings.Cut(path, "?")
			if link[1][0] != '?' {
				here = ""
			}
			queue = append(queue, here+html.UnescapeString(link[1]))
		}
	}
	_, _ = fmt.Fprintf(out, "\n%d kinds of page; the slowest answer took %d ms\n", len(seen), slowest.Milliseconds())
	if err := out.Flush(); err != nil || slow == 0 {
		return err
	}
	return fmt.Errorf("%d pages took longer than %s", slow, *budget)
}

// timePage also tells how long a page took to have all its figures, if its first answer lacked some.
func (v *visitor) timePage(out io.Writer, path string) (body string, worst time.Duration, err error) {
	began, whole := time.Now(), "-"
	page, err := v.load(path, nil)
	times := []time.Duration{page.took}
	for err == nil && page.partial && !strings.Contains(page.body, `id="task"`) {
		time.Sleep(20 * time.Millisecond)
		page, err = v.load(path, nil)
		times, whole = append(times, page.took), fmt.Sprint(time.Since(began).Milliseconds())
	}
	for i := 0; i < *repeats && err == nil; i++ {
		page, err = v.load(path, nil)
		times = append(times, page.took)
	}
	sorted := slices.Sorted(slices.Values(times))
	worst = sorted[len(sorted)-1]
	_, _ = fmt.Fprintf(out, "%d\t%d\t%d\t%s\t%d\t%.90s\n", times[0].Milliseconds(), sorted[len(sorted)/2].Milliseconds(), worst.Milliseconds(), whole, len(page.body)/1000, path)
	return page.body, worst, err
}
