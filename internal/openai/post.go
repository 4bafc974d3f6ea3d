package openai

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"
	"unicode/utf8"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/lm"
)

const (
	maxRetries   = 2
	firstBackoff = 500 * time.Millisecond
	maxPause     = 5 * time.Second // a longer wait is left to the caller
	maxReplySize = 16 << 20

	bytesPerToken     = 4
	maxReportedTokens = 10_000_000 // more than any one request holds
)

// A call is one Complete or Embed, which may take several requests.
type call struct {
	*Client
	path      string
	maxOutput int // tokens that one reply may hold
	usage     ad.Usage
}

// post sends request as JSON, again if that may help, and decodes the answer into reply.
func (c *call) post(ctx context.Context, request, reply any) error {
	sent, err := json.Marshal(request)
	if err != nil {
		return lm.Fail(lm.BadSetup, "the request is not JSON: %s", c.quote(err.Error()))
	}
	for retries := 0; ; retries++ {
		body, err := c.attempt(ctx, sent)
		if err == nil {
			return c.decode(body, reply)
		}
		failed, ok := errors.AsType[*rejection](err)
		if !ok || !failed.retry || retries == maxRetries || failed.Wait > maxPause {
			return err
		}
		pause := failed.Wait
		if !failed.namesWait {
			pause = firstBackoff<<retries - rand.N(firstBackoff/2)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// attempt makes one request, counts it, and returns the body of a successful answer.
func (c *call) attempt(ctx context.Context, sent []byte) ([]byte, error) {
	select {
	case c.inFlight <- struct{}{}:
		defer func() { <-c.inFlight }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	timed, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	status, header, body, err := c.exchange(timed, sent)

	succeeded, timedOut := status/100 == 2, err != nil && timed.Err() != nil && ctx.Err() == nil
	if succeeded || timedOut {
		c.usage.Add(c.used(sent, body))
	} else if status != 0 {
		c.usage.Calls++
	}
	switch {
	case timedOut:
		return nil, lm.Fail(lm.Slow, "no answer in %v; --llm-timeout sets the limit", c.config.Timeout)
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		// Servers drop idle connections, so a request that got no answer at all is worth repeating.
		return nil, &rejection{Failure: lm.Fail(lm.Down, "%s", c.quote(err.Error())), retry: status == 0}
	case !succeeded:
		return nil, c.rejected(status, header, body)
	}
	return body, nil
}

// exchange returns status 0 if no answer came. It reads at most one byte past maxReplySize.
func (c *call) exchange(ctx context.Context, sent []byte) (status int, header http.Header, body []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.config.URL+c.path, bytes.NewReader(sent))
	if err != nil {
		return 0, nil, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "adloop")
	if c.config.Key != "" {
		request.Header.Set("Authorization", "Bearer "+c.config.Key)
	}
	response, err := c.http.Do(request)
	if err != nil {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err // a gateway's path may hold a secret
		}
		return 0, nil, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxReplySize+1))
	return response.StatusCode, response.Header, body, err
}

func (c *Client) decode(body []byte, reply any) error {
	switch {
	case len(body) > maxReplySize:
		return lm.Fail(lm.Nonsense, "the answer is over %d MiB", maxReplySize>>20)
	case !utf8.Valid(body):
		return lm.Fail(lm.Nonsense, "the answer is not UTF-8")
	case isMarkup(body):
		return lm.Fail(lm.Nonsense, "the answer is a web page; the API's URL usually ends in /v1")
	}
	if err := json.Unmarshal(body, reply); err != nil {
		return lm.Fail(lm.Nonsense, "the answer is not the API's JSON: %s", c.quote(err.Error()))
	}
	return nil
}

func isMarkup(body []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(body), []byte("<")) }

// used returns what one request cost: the endpoint's count if it gives a believable one, or else an estimate.
func (c *call) used(sent, body []byte) ad.Usage {
	var reply struct {
		Usage struct {
			Input  int64 `json:"prompt_tokens"`
			Output int64 `json:"completion_tokens"`
		}
	}
	err := json.Unmarshal(body, &reply)
	input, output := reply.Usage.Input, reply.Usage.Output
	if err != nil || min(input, output) < 0 || max(input, output) == 0 || max(input, output) > maxReportedTokens {
		input, output = int64(tokensIn(sent)), int64(min(tokensIn(body), c.maxOutput))
	}
	return ad.Usage{Calls: 1, InputTokens: input, OutputTokens: output}
}

func tokensIn(text []byte) int { return (len(text) + bytesPerToken - 1) / bytesPerToken }
