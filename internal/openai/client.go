// Package openai calls OpenAI's chat and embeddings API, or a server that imitates it.
// docs/endpoints.md lists how those differ.
package openai

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/adloop/adloop/internal/ad"
)

const (
	defaultTimeout = 2 * time.Minute
	maxInFlight    = 8

	// The default caps on a reply's tokens: at first, and for a model whose reasoning has outgrown that.
	defaultMaxTokens, reasoningMaxTokens = 2000, 16_000

	chatPath, embeddingsPath = "/chat/completions", "/embeddings"

	// The two names of the cap on a reply's tokens.
	oldTokenField = "max_tokens"
	newTokenField = "max_completion_tokens"
)

// SharedKeyName is the variable for the key of endpoints that have none of their own.
const SharedKeyName = "OPENAI_API_KEY"

// Config names a model at an endpoint.
type Config struct {
	URL, Model, Key string
	KeyName         string        // the variable that holds the key, or should; "" is SharedKeyName
	Timeout         time.Duration // of one attempt; 0 is two minutes
	MaxTokens       int           // of one reply, hidden reasoning included; 0 finds out how many the model needs
	TokenField      string        // max_tokens or max_completion_tokens; "" finds out
}

// A Client is an lm.Chat and an lm.Embedder. It is safe for concurrent use.
type Client struct {
	config   Config
	http     *http.Client
	inFlight chan struct{}

	// What the endpoint has refused is not sent again.
	refusesOldTokenField, refusesManyTopTokens, refusesDimensions atomic.Bool

	reasonsAtLength atomic.Bool // it needs reasoningMaxTokens
}

// New checks the configuration and calls nothing. Its errors repeat neither the URL nor the key.
func New(config Config) (*Client, error) {
	config.URL = strings.TrimRight(strings.TrimSpace(config.URL), "/")
	config.Model = strings.TrimSpace(config.Model)
	config.Key, config.KeyName = strings.Trim(config.Key, " "), cmp.Or(config.KeyName, SharedKeyName)
	if fault := config.fault(); fault != "" {
		return nil, ad.Errorf(ad.Invalid, "%s", fault)
	}
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	return &Client{
		config:   config,
		inFlight: make(chan struct{}, maxInFlight),
		http: &http.Client{
			Transport: &http.Transport{
				Proxy:               http.ProxyFromEnvironment,
				MaxIdleConnsPerHost: maxInFlight,
				IdleConnTimeout:     time.Minute,
			},
			// A redirect would take the prompt, and perhaps the key, where nobody sent them.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

func (c Config) fault() string {
	u, err := url.Parse(c.URL)
	switch {
	case err != nil, u.Scheme != "http" && u.Scheme != "https", u.Hostname() == "":
		return "the endpoint's URL must start with http:// or https:// and a host, as https://api.openai.com/v1 does"
	case u.User != nil:
		return "the endpoint's URL must not hold credentials; put the key in " + c.KeyName
	case strings.Contains(u.Path, "/openai/deployments/") || u.Query().Has("api-version"):
		return "adloop uses Azure's v1 API: give https://RESOURCE.openai.azure.com/openai/v1 as the URL, and the deployment's name as the model"
	case isOpenAI(u.Hostname()) && u.Scheme == "http":
		return "OpenAI's URL must start with https://, or the key would travel unencrypted"
	case strings.HasSuffix(u.Path, chatPath) || strings.HasSuffix(u.Path, embeddingsPath):
		return "the endpoint's URL must be the base of the API, which usually ends in /v1; adloop adds the rest"
	case strings.ContainsAny(c.URL, "?#"):
		return "the endpoint's URL must not hold a query or a fragment; it usually ends in /v1"
	case c.Model == "":
		return "the endpoint needs the name of a model"
	case strings.ContainsFunc(c.Key, unicode.IsControl):
		return "the endpoint's key holds a newline or another control character; check " + c.KeyName
	case c.Timeout < 0:
		return "--llm-timeout must not be negative"
	case c.MaxTokens < 0:
		return "--llm-max-tokens must not be negative"
	case c.TokenField != "" && c.TokenField != oldTokenField && c.TokenField != newTokenField:
		return "--llm-token-field must be " + oldTokenField + " or " + newTokenField
	}
	return ""
}

// Name returns the model's name.
func (c *Client) Name() string { return c.config.Model }
