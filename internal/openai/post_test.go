package openai

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/lm"
	"github.com/adloop/adloop/internal/openai/openaitest"
)

func coded(code string) string {
	return `{"error":{"message":"No.","type":"x","param":null,"code":"` + code + `"}}`
}

var rejections = []struct {
	status int
	body   string
	cause  lm.Cause
	detail string
	calls  int64
}{
	{429, `{"error":{"message":"No.","type":"insufficient_quota","code":null}}`, lm.NoQuota, "No.", 1},
	{400, coded("invalid_prompt"), lm.Declined, "", 1},
	{429, coded("insufficient_quota"), lm.NoQuota, "", 1},
	{429, coded("credit_balance_exhausted"), lm.NoQuota, "", 1},
	{429, coded("organization_usage_limit_exceeded"), lm.NoQuota, "", 1},
	{429, coded("organization_spend_limit_exceeded"), lm.NoQuota, "", 1},
	{429, coded("project_spend_limit_exceeded"), lm.NoQuota, "", 1},
	{429, coded("api_key_spend_limit_exceeded"), lm.NoQuota, "", 1},
	{400, coded("billing_hard_limit_reached"), lm.NoQuota, "", 1},
	{402, "", lm.NoQuota, "Payment Required", 1},
	{429, `{"error":{"message":"Request too large for m on tokens per min (TPM): Limit 100, Requested 200.","code":"rate_limit_exceeded"}}`, lm.TooLong, "TPM", 1},
	{429, `{"error":{"code":"429","message":"Requests have exceeded token rate limit of your current pricing tier."}}`, lm.Busy, "pricing tier", 3},
	{400, `{"error":{"message":"The response was filtered.","type":null,"param":"prompt","code":"content_filter","status":400}}`, lm.Declined, "filtered", 1},
	{429, coded("rate_limit_exceeded"), lm.Busy, "HTTP 429: No.", 3},
	{401, `{"error":{"message":"Incorrect API key provided: ` + testKey + `."}}`, lm.BadKey, "provided: [hidden].", 1},
	{403, "", lm.BadKey, "Forbidden", 1},
	{404, `{"error":"model 'tiny' not found"}`, lm.BadSetup, "/v1, and the model must exist): model 'tiny' not found", 1},
	{404, `{"detail":"Not here"}`, lm.BadSetup, "Not here", 1},
	{400, `{"error":{"message":"Odd.","code":{"a":[1]}}}`, lm.BadSetup, "Odd.", 1},
	{400, `{"object":"error","message":"Bad schema.","code":400}`, lm.BadSetup, "Bad schema.", 1},
	{400, coded("context_length_exceeded"), lm.TooLong, "", 1},
	{400, `{"error":{"code":400,"message":"Big.","type":"exceed_context_size_error"}}`, lm.TooLong, "Big.", 1},
	{400, `{"message":"This model's maximum context length is 4096 tokens."}`, lm.TooLong, "4096", 1},
	{400, `{"error":{"message":"The decoder prompt (length 5951) is longer than the maximum model length of 4096."}}`, lm.TooLong, "", 1},
	{400, `{"error":"the input length exceeds the context length"}`, lm.TooLong, "", 1},
	{500, `{"error":{"code":500,"message":"input (901 tokens) is too large to process."}}`, lm.TooLong, "", 1},
	{413, "<html>nginx</html>", lm.TooLong, "Too Large", 1},
	{408, "", lm.Slow, "", 3},
	{409, "", lm.BadSetup, "", 3},
	{500, "out of\r\n\x1b[1mmemory\xff", lm.Down, "out of [1mmemory", 3},
	{501, `{"error":{"code":501,"message":"This server does not support embeddings."}}`, lm.BadSetup, "embeddings", 1},
	{502, "<html><h1>Oops</h1></html>", lm.Down, "HTTP 502: Bad Gateway", 3},
	{503, strings.Repeat("très long ", 999), lm.Down, "…", 3},
}

func TestRejections(t *testing.T) {
	s := openaitest.New(t)
	c := client(t, Config{URL: s.URL, Key: testKey})
	for _, test := range rejections {
		t.Run(fmt.Sprintf("%d %.70q", test.status, test.body), func(t *testing.T) {
			s.Fail(test.status, test.body)
			before := len(s.Requests())
			_, usage, err := c.Complete(t.Context(), rewrite)
			_ = wantFailure(t, err, test.cause, test.detail)
			if sent := len(s.Requests()) - before; usage != (ad.Usage{Calls: test.calls}) || int64(sent) != test.calls {
				t.Errorf("sent %d and counted %+v, want %d calls", sent, usage, test.calls)
			}
		})
	}
	s.Recover()
	if _, _, err := c.Complete(t.Context(), rewrite); err != nil {
		t.Error(err)
	}
}

func TestRetriesWaitAsTold(t *testing.T) {
	const s = time.Second
	for name, test := range map[string]struct {
		answer            answer
		calls             int64
		least, most, wait time.Duration
	}{
		"no header":          {answer{429, "", nil}, 3, s, 3 * s / 2, 0},
		"a senseless header": {answer{503, "", []string{"Retry-After", "NaN", "Retry-After-Ms", "-1"}}, 3, s, 3 * s / 2, 0},
		"seconds":            {answer{429, "", []string{"Retry-After", "2"}}, 3, 4 * s, 4 * s, 2 * s},
		"milliseconds first": {answer{429, "", []string{"Retry-After", "60", "Retry-After-Ms", "1500"}}, 3, 3 * s, 3 * s, 3 * s / 2},
		"a long wait":        {answer{429, "", []string{"Retry-After", "60"}}, 1, 0, 0, 60 * s},
		"a date":             {answer{503, "", []string{"Retry-After", "Sat, 01 Jan 2000 00:01:30 GMT"}}, 1, 0, 0, 90 * s},
		"an endless wait":    {answer{429, "", []string{"Retry-After", "1e300"}}, 1, 0, 0, 24 * time.Hour},
		"told not to":        {answer{500, "", []string{"X-Should-Retry", "false"}}, 1, 0, 0, 0},
		"told to":            {answer{400, "", []string{"X-Should-Retry", "true"}}, 3, s, 3 * s / 2, 0},
		"told to, no quota":  {answer{429, coded("insufficient_quota"), []string{"X-Should-Retry", "true"}}, 1, 0, 0, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			_, usage, err := always(test.answer).client(t, Config{}).Complete(t.Context(), rewrite)
			f := wantFailure(t, err, lm.CauseOf(err), "HTTP")
			if took := time.Since(start); usage.Calls != test.calls || took < test.least || took > test.most || f.Wait != test.wait {
				t.Errorf("%s: %d calls in %v, then a wait of %v", name, usage.Calls, took, f.Wait)
			}
		})
	}
}

func TestARetryCanSucceed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answers := []answer{{status: 503}, {status: 429}, says("{}")}
		e := &endpoint{}
		e.script = func(fields) answer { return answers[len(e.requests)-1] }
		if got, usage, err := e.client(t, Config{}).Complete(t.Context(), rewrite); err != nil || string(got.JSON) != "{}" || usage.Calls != 3 {
			t.Errorf("got %s, %+v, %v", got.JSON, usage, err)
		}
	})
}

func TestTimeInTheQueueIsNotTimed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := (&endpoint{script: func(fields) answer {
			time.Sleep(100 * time.Second)
			return says("{}")
		}}).client(t, Config{})
		start := time.Now()
		var calls sync.WaitGroup
		for range 3*8 + 1 {
			calls.Go(func() {
				if _, _, err := c.Complete(t.Context(), rewrite); err != nil {
					t.Error(err)
				}
			})
		}
		calls.Wait()
		if took := time.Since(start); took != 400*time.Second {
			t.Errorf("25 calls took %v, want four rounds", took)
		}
	})
}

// stalling sends the start of an answer, if there is one, and then nothing.
func stalling(start string, stalled func()) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if start != "" {
			_, _ = io.WriteString(w, start)
			_ = http.NewResponseController(w).Flush()
		}
		stalled()
		<-r.Context().Done()
	}
}

func TestATimeoutIsChargedAndNotRetried(t *testing.T) {
	for _, start := range []string{"", `{"choices":`} {
		c := client(t, Config{URL: serve(t, stalling(start, func() {})), Timeout: 20 * time.Millisecond})
		_, usage, err := c.Complete(t.Context(), rewrite)
		_ = wantFailure(t, err, lm.Slow, "--llm-timeout")
		if usage.Calls != 1 || usage.InputTokens < int64(len(rewrite.Schema)/4) {
			t.Errorf("counted %+v", usage)
		}
	}
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, _, err := client(t, Config{URL: serve(t, stalling("", cancel))}).Complete(ctx, rewrite)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("in flight: %v", err)
	}
	for _, queued := range []int{0, maxInFlight} {
		synctest.Test(t, func(t *testing.T) {
			c := always(answer{429, "", []string{"Retry-After", "3"}}).client(t, Config{})
			for range queued {
				c.inFlight <- struct{}{}
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			start := time.Now()
			if _, _, err := c.Embed(ctx, []string{"a"}); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Second {
				t.Errorf("behind %d calls: %v after %v", queued, err, time.Since(start))
			}
		})
	}
}

func TestBrokenConnections(t *testing.T) {
	_, usage, err := client(t, Config{URL: serve(t, stalling("{", func() { panic(http.ErrAbortHandler) }))}).Complete(t.Context(), rewrite)
	_ = wantFailure(t, err, lm.Down, "EOF")
	if usage.Calls != 1 {
		t.Errorf("half an answer counted as %+v", usage)
	}
	synctest.Test(t, func(t *testing.T) {
		c, dials := client(t, Config{URL: "http://endpoint.invalid/secret/v1"}), 0
		c.http.Transport = &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			dials++
			return nil, errors.New("connection refused")
		}}
		_, usage, err := c.Complete(t.Context(), rewrite)
		if f := wantFailure(t, err, lm.Down, ""); f.Detail != "connection refused" || dials != 3 || usage != (ad.Usage{}) {
			t.Errorf("%q after %d dials, counted as %+v", f.Detail, dials, usage)
		}
	})
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	elsewhere := openaitest.New(t)
	url := serve(t, http.RedirectHandler(elsewhere.URL+"/chat/completions", http.StatusTemporaryRedirect))
	_, _, err := client(t, Config{URL: url, Key: testKey}).Complete(t.Context(), rewrite)
	_ = wantFailure(t, err, lm.BadSetup, "redirect")
	if len(elsewhere.Requests()) > 0 {
		t.Error("the redirect was followed")
	}
}

func TestUnbelievableUsageIsEstimated(t *testing.T) {
	for _, reported := range []string{
		`null`, `{}`, `"many"`, `{"prompt_tokens":0,"completion_tokens":0}`, `{"prompt_tokens":-5,"completion_tokens":9}`,
		`{"prompt_tokens":5,"completion_tokens":9223372036854775807}`, `{"prompt_tokens":1e30,"completion_tokens":9}`,
	} {
		body := `{"usage":` + reported + "," + says("{}").body[1:]
		long := lm.Prompt{Schema: rewrite.Schema, Messages: []lm.Message{{Role: "user", Content: strings.Repeat("four", 1000)}}}
		_, usage, err := always(ok(body)).client(t, Config{}).Complete(t.Context(), long)
		if err != nil || usage.InputTokens < 1000 || usage.InputTokens > 1150 || usage.OutputTokens < 1 || usage.OutputTokens > 50 {
			t.Errorf("%s gave %+v, %v", reported, usage, err)
		}
	}
}

func TestNoPartOfTheKeyIsQuoted(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		// The key's own characters are the only capitals and digits in the message.
		key := rapid.StringMatching(`(sk-|sk-proj-)?[A-Z0-9]{12,100}`).Draw(r, "key")
		head, tail := key[:rapid.IntRange(4, len(key)).Draw(r, "head")], key[len(key)-rapid.IntRange(4, 8).Draw(r, "tail"):]
		echo := rapid.SampledFrom([]string{
			key, head, "'" + head + "...'", head + "****" + tail, head + "…" + tail, "ending in " + tail + ".",
			"token=" + key, key[:6] + "\x00" + key[6:], key[:6] + "\n" + key[6:], key[1 : len(key)-1],
		}).Draw(r, "echo")
		before := strings.Repeat("a ", rapid.IntRange(0, 105).Draw(r, "before"))
		if got := client(t, Config{URL: "http://endpoint.invalid", Key: key}).quote(before + echo); strings.ContainsAny(got, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789") {
			r.Fatalf("quoted %q", got)
		}
	})
}
