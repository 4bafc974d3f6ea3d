package sim

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
)

// A Client calls a server's API as a publisher would. It is safe for concurrent use.
type Client struct {
	url, key string
	http     *http.Client
}

// NewClient returns a client of the server at a base URL.
func NewClient(baseURL, key string) *Client {
	return &Client{strings.TrimSuffix(baseURL, "/"), key, &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: wave}}}
}

// Close drops the client's connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// A Request asks for an ad.
type Request struct {
	Campaign string `json:"campaign"`
	Article  struct {
		URL string `json:"url"`
	} `json:"article,omitzero"`
	User struct {
		Segment string `json:"segment,omitempty"`
		Agent   string `json:"agent,omitempty"`
	} `json:"user,omitzero"`
}

// A Reply is a decision. Ad is nil if there is no ad.
type Reply struct {
	RequestID     string     `json:"request_id"`
	Reason        ad.Reason  `json:"reason"`
	Category      string     `json:"category"`
	Ad            *Candidate `json:"ad"`
	ImpressionURL string     `json:"impression_url"`
	ClickURL      string     `json:"click_url"`
}

// A Candidate is an ad, served or listed.
type Candidate struct {
	CandidateID string `json:"candidate_id"`
	CampaignID  string `json:"campaign_id"`
	AnchorID    string `json:"anchor_id"`
	Text        string `json:"text"`
	CTA         string `json:"cta"`
	ArticleURL  string `json:"article_url"`
}

// An Event is what a reader did.
type Event struct {
	RequestID string `json:"request_id"`
	Type      string `json:"type"`
}

// PutSite registers a host.
func (c *Client) PutSite(ctx context.Context, host string) error {
	return c.call(ctx, http.MethodPut, "/v1/sites/"+url.PathEscape(host), struct{}{}, nil)
}

// PutCampaign creates or replaces a campaign.
func (c *Client) PutCampaign(ctx context.Context, campaign *ad.Campaign) error {
	return c.call(ctx, http.MethodPut, "/v1/campaigns/"+url.PathEscape(campaign.ID), campaign, nil)
}

// Decide asks for an ad.
func (c *Client) Decide(ctx context.Context, r Request) (reply Reply, err error) {
	err = c.call(ctx, http.MethodPost, "/v1/decisions", r, &reply)
	return reply, err
}

// PostEvents reports events, and fails if any is rejected.
func (c *Client) PostEvents(ctx context.Context, events []Event) error {
	var reply struct{ Rejected []struct{ Reason string } }
	if err := c.call(ctx, http.MethodPost, "/v1/events", map[string]any{"events": events}, &reply); err != nil || len(reply.Rejected) == 0 {
		return err
	}
	return fmt.Errorf("the server rejected an event: %s", reply.Rejected[0].Reason)
}

// Pending lists the candidates that wait for review.
func (c *Client) Pending(ctx context.Context) ([]Candidate, error) {
	var reply struct{ Candidates []Candidate }
	err := c.call(ctx, http.MethodGet, "/v1/candidates?status=pending", nil, &reply)
	return reply.Candidates, err
}

// Review approves or rejects a candidate.
func (c *Client) Review(ctx context.Context, candidateID string, approved bool, note string) error {
	return c.call(ctx, http.MethodPost, "/v1/feedback", map[string]any{"candidate_id": candidateID, "approved": approved, "note": note}, nil)
}

// Report returns the report on all campaigns.
func (c *Client) Report(ctx context.Context) (report engine.Report, err error) {
	err = c.call(ctx, http.MethodGet, "/v1/report", nil, &report)
	return report, err
}

func (c *Client) call(ctx context.Context, method, path string, body, reply any) (err error) {
	var payload []byte
	if body != nil {
		if payload, err = json.Marshal(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.key)
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // it has been read
	if payload, err = io.ReadAll(response.Body); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		var problem struct{ Detail string }
		_ = json.Unmarshal(payload, &problem) // the status says enough
		if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
			return ad.Errorf(ad.Forbidden, "%s refused the key: %s", c.url, problem.Detail)
		}
		return fmt.Errorf("%s %s%s: %s %s", method, c.url, path, response.Status, problem.Detail)
	}
	if reply == nil {
		return nil
	}
	return json.Unmarshal(payload, reply)
}
