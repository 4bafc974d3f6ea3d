package lm

import (
	"context"
	"encoding/json"
	"strings"
	"unicode/utf8"
)

// A Reply is the typed answer to a prompt.
type Reply[T any] interface {
	*T
	// Validate tidies the fields, and says why they are of no use, if they are not.
	Validate() error
}

// Ask completes a prompt that has a schema. A reply that does not fit is a Failure.
func Ask[T any, P Reply[T]](ctx context.Context, chat Chat, p Prompt) (T, error) {
	read := func(c Completion) (reply T, err error) {
		if err = json.Unmarshal(c.JSON, &reply); err == nil {
			err = P(&reply).Validate()
		}
		if err != nil {
			return reply, Fail(Nonsense, "%s: %.200s", p.Name, strings.TrimPrefix(err.Error(), "json: "))
		}
		return reply, nil
	}
	p.Check = func(c Completion) error {
		_, err := read(c)
		return err
	}
	completion, _, err := chat.Complete(ctx, p)
	if err != nil {
		var none T
		return none, err
	}
	return read(completion)
}

// Data returns the content of a message that holds values as JSON, so that no text within them can pass
// for a field, a turn or one of a chat template's special tokens.
func Data(values any) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(values) // they are texts, numbers and lists of them
	return specialTokens.Replace(strings.TrimSpace(b.String()))
}

var specialTokens = strings.NewReplacer("<|", "< |", "<｜", "< |", "INST]", "INST ]", "</s>", "< /s>", "_of_turn>", "_of_turn >")

// Excerpt returns at most size bytes from the start of s, without half a word at the end.
func Excerpt(s string, size int) string {
	if len(s) <= size {
		return s
	}
	if space := strings.LastIndexAny(s[:size+1], " \n"); space > size/2 {
		return s[:space]
	}
	for size > 0 && !utf8.RuneStart(s[size]) {
		size--
	}
	return s[:size]
}
