package openaitest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/adloop/adloop/internal/lm"
)

// A body is a request to either path. It has only the fields that the stand-in can honour.
type body struct {
	Model string

	Messages            []lm.Message
	Stream, Store       bool
	MaxTokens           *int `json:"max_tokens"`
	MaxCompletionTokens *int `json:"max_completion_tokens"`
	LogProbs            bool
	TopLogProbs         *int `json:"top_logprobs"`
	ResponseFormat      *struct {
		Type       string
		JSONSchema json.RawMessage `json:"json_schema"`
	} `json:"response_format"`

	Input      []string
	Dimensions *int

	schema        namedSchema
	authorization string
}

// readBody returns as much as it could read, with the reason for which OpenAI would refuse it on any path.
func readBody(r *http.Request) (*body, error) {
	b := &body{authorization: r.Header.Get("Authorization")}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(b); {
	case err != nil:
		return b, err
	case r.Header.Get("Content-Type") != "application/json":
		return b, errors.New("the body must be application/json")
	case b.Model == "":
		return b, errors.New("you must provide a model parameter")
	case b.ResponseFormat == nil:
		return b, nil
	case b.ResponseFormat.Type != "json_schema":
		return b, errors.New("the stand-in knows no response_format but json_schema")
	}
	if err := json.Unmarshal(b.ResponseFormat.JSONSchema, &b.schema); err != nil {
		return b, err
	}
	return b, b.schema.check()
}

func (b *body) request() Request {
	return Request{Model: b.Model, Schema: b.schema.Name, Messages: b.Messages, LogProbs: b.LogProbs, Inputs: b.Input, Authorization: b.authorization}
}

func (b *body) checkChat() error {
	strange := func(m lm.Message) bool {
		return !slices.Contains([]string{"system", "developer", "user", "assistant"}, m.Role)
	}
	switch limit := cmp.Or(b.MaxTokens, b.MaxCompletionTokens); {
	case b.Input != nil || b.Dimensions != nil:
		return errors.New("unrecognized request argument supplied: input or dimensions")
	case len(b.Messages) == 0 || slices.ContainsFunc(b.Messages, strange):
		return errors.New("'messages' is empty, or has an unknown role")
	case b.Stream:
		return errors.New("the stand-in does not stream")
	case b.MaxTokens != nil && b.MaxCompletionTokens != nil:
		return errors.New("setting both caps on tokens at the same time is not supported")
	case limit != nil && *limit < 1:
		return errors.New("the cap on tokens must be at least 1")
	case b.TopLogProbs != nil && (!b.LogProbs || *b.TopLogProbs < 0 || *b.TopLogProbs > 20):
		return errors.New("'top_logprobs' needs 'logprobs', and must be from 0 to 20")
	}
	return nil
}

// checkReasoning returns why a reasoning model would refuse the request.
func (b *body) checkReasoning() error {
	switch {
	case b.MaxTokens != nil:
		return errors.New("unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead")
	case b.LogProbs:
		return errors.New("unsupported parameter: 'logprobs' is not supported with this model")
	}
	return nil
}

// OpenAI's limits on embedding. The stand-in takes each byte for a token, which is the most that a text can have.
const maxInputs, maxInputTokens, maxRequestTokens = 2048, 8192, 300_000

func (b *body) checkEmbeddings() error {
	longest, total := 0, 0
	for _, input := range b.Input {
		longest, total = max(longest, len(input)), total+len(input)
	}
	switch {
	case len(b.Input) == 0 || len(b.Input) > maxInputs || slices.Contains(b.Input, ""):
		return fmt.Errorf("'input' must hold 1 to %d strings, none empty", maxInputs)
	case longest > maxInputTokens:
		return fmt.Errorf("this model's maximum context length is %d tokens", maxInputTokens)
	case total > maxRequestTokens:
		return fmt.Errorf("max_tokens_per_request: max %d tokens per request", maxRequestTokens)
	case b.Dimensions != nil && *b.Dimensions < 1:
		return errors.New("'dimensions' must be at least 1")
	}
	return nil
}
