package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/lm"
)

const (
	topTokens = 20
	unranked  = -9999 // OpenAI's log-probability for a token outside the top
	rounding  = 1e-3  // how far above 0 a log-probability may come out
)

var (
	oldTokenFieldRefused = regexp.MustCompile(`(?i)max_completion_tokens|(unsupported|unknown|unrecognized)[^.]*max_tokens|max_tokens.{0,8}not supported`)
	// OpenAI answers 400, not "length", when reasoning takes the whole cap.
	capSpent = regexp.MustCompile(`(?i)could not finish the message`)
)

// Complete implements lm.Chat.
func (c *Client) Complete(ctx context.Context, prompt lm.Prompt) (lm.Completion, ad.Usage, error) {
	call := call{Client: c, path: "/chat/completions"}
	completion, err := call.complete(ctx, prompt)
	return completion, call.usage, plain(err)
}

// complete sends no n, seed or temperature: each is refused or ignored somewhere.
func (c *call) complete(ctx context.Context, prompt lm.Prompt) (lm.Completion, error) {
	request := map[string]any{"model": c.config.Model, "messages": prompt.Messages, "stream": false}
	read := choice.object
	if len(prompt.Schema) > 0 {
		c.maxOutput = c.config.MaxTokens
		request["response_format"] = map[string]any{
			"type":        "json_schema",
			"json_schema": map[string]any{"name": cmp.Or(prompt.Name, "reply"), "strict": true, "schema": prompt.Schema},
		}
	} else {
		c.maxOutput, read = 1, choice.firstTokens
		request["logprobs"], request["top_logprobs"] = true, topTokens
	}

	var reply struct{ Choices []choice }
	err := c.postCapped(ctx, request, &reply)
	switch {
	case complains(err, capSpent):
		return read(choice{FinishReason: "length"})
	case err != nil:
		return lm.Completion{}, err
	case len(reply.Choices) == 0:
		return lm.Completion{}, lm.Fail(lm.Nonsense, "the answer has no choices")
	}
	first := reply.Choices[0]
	switch {
	case first.Message.Refusal != "":
		return lm.Completion{}, lm.Fail(lm.Declined, "it said %q", c.quote(first.Message.Refusal))
	case first.FinishReason == "content_filter":
		return lm.Completion{}, lm.Fail(lm.Declined, "the endpoint's content filter stopped the reply")
	case first.FinishReason != "stop" && first.FinishReason != "length":
		return lm.Completion{}, lm.Fail(lm.Nonsense, "the reply's finish_reason is %q", c.quote(first.FinishReason))
	case len(first.Message.ToolCalls) > 0:
		return lm.Completion{}, lm.Fail(lm.Nonsense, "the model called a tool")
	}
	return read(first)
}

// postCapped adds the token cap to the request. It tries the old name first, since an
// endpoint that lacks that one says so, while Ollama drops the new one silently.
func (c *call) postCapped(ctx context.Context, request map[string]any, reply any) error {
	if c.config.TokenField == "" && !c.refusesOldTokenField.Load() {
		request[oldTokenField] = c.maxOutput
		if err := c.post(ctx, request, reply); !complains(err, oldTokenFieldRefused) {
			return err
		}
		c.refusesOldTokenField.Store(true)
		delete(request, oldTokenField)
	}
	request[cmp.Or(c.config.TokenField, newTokenField)] = c.maxOutput
	return c.post(ctx, request, reply)
}

type choice struct {
	FinishReason string `json:"finish_reason"`
	Message      struct {
		Content, Refusal string
		ToolCalls        []json.RawMessage `json:"tool_calls"`
	}
	LogProbs struct {
		Content []struct {
			token
			Top []token `json:"top_logprobs"`
		}
	}
}

type token struct {
	Token   string
	LogProb *float64 // null stands for minus infinity
}

// object returns the one JSON object of a finished reply, less any thinking and Markdown fence around it.
func (c choice) object() (lm.Completion, error) {
	if c.FinishReason == "length" {
		return lm.Completion{}, lm.Fail(lm.Nonsense, "the reply was cut off; raise --llm-max-tokens, or the model's context if that is full")
	}
	text := strings.TrimSpace(c.Message.Content)
	if strings.HasPrefix(text, "<think>") {
		_, text, _ = strings.Cut(text, "</think>")
		text = strings.TrimSpace(text)
	}
	if fenced, ok := strings.CutPrefix(text, "```"); ok {
		text = strings.TrimSpace(strings.TrimRight(strings.TrimLeft(fenced, "` jsonJSON"), "`"))
	}
	switch {
	case text == "":
		return lm.Completion{}, lm.Fail(lm.Nonsense, "the reply is empty")
	case text[0] != '{' || !json.Valid([]byte(text)):
		return lm.Completion{}, lm.Fail(lm.Nonsense, "the reply is not one JSON object")
	}
	return lm.Completion{JSON: json.RawMessage(text)}, nil
}

// firstTokens returns the tokens that the reply might have started with, the chosen one among them.
func (c choice) firstTokens() (lm.Completion, error) {
	if len(c.LogProbs.Content) == 0 {
		return lm.Completion{}, lm.Fail(lm.BadSetup, "it gives no log-probabilities for this model, and a judge needs them")
	}
	first := c.LogProbs.Content[0]
	if !slices.ContainsFunc(first.Top, func(t token) bool { return t.Token == first.Token }) {
		first.Top = append(first.Top, first.token)
	}
	var tokens []lm.Token
	for _, t := range first.Top {
		if t.LogProb == nil || *t.LogProb <= unranked {
			continue
		}
		if *t.LogProb > rounding {
			return lm.Completion{}, lm.Fail(lm.Nonsense, "a log-probability is above 0")
		}
		tokens = append(tokens, lm.Token{Text: t.Token, LogProb: min(*t.LogProb, 0)})
	}
	if len(tokens) == 0 {
		return lm.Completion{}, lm.Fail(lm.Nonsense, "no first token has a probability")
	}
	return lm.Completion{Tokens: tokens}, nil
}
