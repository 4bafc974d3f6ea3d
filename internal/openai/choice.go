package openai

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/lm"
)

const (
	unranked = -9999 // OpenAI's log-probability for a token outside the top
	rounding = 1e-3  // how far above 0 a log-probability may come out
)

// A choice is a model's reply.
type choice struct {
	FinishReason string `json:"finish_reason"`
	Message      struct {
		Content, Refusal string
		ToolCalls        []json.RawMessage `json:"tool_calls"`
		Reasoning        any               // from Ollama and vLLM
		ReasoningContent any               `json:"reasoning_content"` // from llama-server
	}
	LogProbs struct {
		Content []struct {
			token
			Top []token `json:"top_logprobs"`
		}
	}

	reasoned bool // the model thought before it answered
}

func (c choice) showsReasoning() bool {
	given := func(thoughts any) bool { return thoughts != nil && thoughts != "" }
	return given(c.Message.Reasoning) || given(c.Message.ReasoningContent) || strings.HasPrefix(strings.TrimSpace(c.Message.Content), "<think>")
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
	// Some chat templates open the block themselves, so that the reply has only its end.
	_, after, thought := strings.Cut(text, "</think>")
	if strings.HasPrefix(text, "<think>") || thought && text[0] != '{' && text[0] != '`' {
		text = strings.TrimSpace(after)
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
