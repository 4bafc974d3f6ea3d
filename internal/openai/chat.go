package openai

import (
	"cmp"
	"context"
	"regexp"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/lm"
)

// The most first tokens that OpenAI lists, and the most that some of Azure's models do.
const topTokens, fewTopTokens = 20, 5

var (
	oldTokenFieldRefused = regexp.MustCompile(`(?i)max_completion_tokens|(unsupported|unknown|unrecognized)[^.]*max_tokens|max_tokens.{0,8}not supported`)
	manyTopTokensRefused = regexp.MustCompile(`(?i)logprobs`)
	// OpenAI answers 400, not "length", when reasoning takes the whole cap.
	capSpent = regexp.MustCompile(`(?i)could not finish the message`)
)

// Complete implements lm.Chat.
func (c *Client) Complete(ctx context.Context, prompt lm.Prompt) (lm.Completion, ad.Usage, error) {
	call := call{Client: c, path: chatPath}
	completion, err := call.complete(ctx, prompt)
	return completion, call.usage, plain(err)
}

// complete sends no n, seed or temperature: each is refused or ignored somewhere.
func (c *call) complete(ctx context.Context, prompt lm.Prompt) (lm.Completion, error) {
	request := map[string]any{"model": c.config.Model, "messages": prompt.Messages, "stream": false}
	if isOpenAI(hostOf(c.config.URL)) { // it keeps newer accounts' chats unless told not to, and some others refuse the field
		request["store"] = false
	}
	if len(prompt.Schema) == 0 {
		return c.askFirstTokens(ctx, request)
	}
	request["response_format"] = map[string]any{
		"type":        "json_schema",
		"json_schema": map[string]any{"name": cmp.Or(prompt.Name, "reply"), "strict": true, "schema": prompt.Schema},
	}
	return c.askObject(ctx, request)
}

// askObject gives more room to a model whose reasoning outgrows the default cap, since a reply that is cut off is paid for too.
func (c *call) askObject(ctx context.Context, request map[string]any) (lm.Completion, error) {
	if c.maxOutput = cmp.Or(c.config.MaxTokens, defaultMaxTokens); c.reasonsAtLength.Load() {
		c.maxOutput = reasoningMaxTokens
	}
	reply, err := c.choose(ctx, request)
	if err == nil && reply.FinishReason == "length" && reply.reasoned && c.config.MaxTokens == 0 && c.maxOutput < reasoningMaxTokens {
		c.maxOutput = reasoningMaxTokens
		if reply, err = c.choose(ctx, request); err == nil {
			c.reasonsAtLength.Store(true)
		}
	}
	if err != nil {
		return lm.Completion{}, err
	}
	return reply.object()
}

func (c *call) askFirstTokens(ctx context.Context, request map[string]any) (lm.Completion, error) {
	many := !c.refusesManyTopTokens.Load()
	if c.maxOutput, request["logprobs"], request["top_logprobs"] = 1, true, fewTopTokens; many {
		request["top_logprobs"] = topTokens
	}
	reply, err := c.choose(ctx, request)
	switch {
	case many && complains(err, manyTopTokensRefused):
		c.refusesManyTopTokens.Store(true)
		return c.askFirstTokens(ctx, request)
	case err != nil:
		return lm.Completion{}, err
	case reply.reasoned:
		return lm.Completion{}, lm.Fail(lm.BadSetup, "the model reasons before it answers, and a judge must answer in its first token")
	}
	return reply.firstTokens()
}

// choose returns the reply, if the model finished it or ran out of tokens.
func (c *call) choose(ctx context.Context, request map[string]any) (choice, error) {
	var reply struct {
		Choices []choice
		Usage   any // a count that cannot be read must not cost the reply
	}
	err := c.postCapped(ctx, request, &reply)
	switch {
	case complains(err, capSpent):
		return choice{FinishReason: "length", reasoned: true}, nil
	case err != nil:
		return choice{}, err
	case len(reply.Choices) == 0:
		return choice{}, lm.Fail(lm.Nonsense, "the answer has no choices")
	}
	first := reply.Choices[0]
	switch {
	case first.Message.Refusal != "":
		return choice{}, lm.Fail(lm.Declined, "it said %q", c.quote(first.Message.Refusal))
	case first.FinishReason == "content_filter":
		return choice{}, lm.Fail(lm.Declined, "the endpoint's content filter stopped the reply")
	case first.FinishReason != "stop" && first.FinishReason != "length":
		return choice{}, lm.Fail(lm.Nonsense, "the reply's finish_reason is %q", c.quote(first.FinishReason))
	case len(first.Message.ToolCalls) > 0:
		return choice{}, lm.Fail(lm.Nonsense, "the model called a tool")
	}
	first.reasoned = first.showsReasoning() || countsReasoning(reply.Usage)
	return first, nil
}

// countsReasoning reads the one sign that OpenAI gives of a model's reasoning.
func countsReasoning(usage any) bool {
	counts, _ := usage.(map[string]any)
	details, _ := counts["completion_tokens_details"].(map[string]any)
	tokens, _ := details["reasoning_tokens"].(float64)
	return tokens > 0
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
	}
	delete(request, oldTokenField)
	request[cmp.Or(c.config.TokenField, newTokenField)] = c.maxOutput
	return c.post(ctx, request, reply)
}
