package openai

import (
	"strings"
	"unicode"
)

const (
	maxQuote = 200  // characters
	maxWord  = 1000 // bytes; a longer word is hidden unread
	hidden   = "[hidden]"

	// A word gives the key away if it holds this much of any part of it, or this much of an end and no more.
	telltaleRun, telltaleEnd = 8, 4
)

// quote makes an endpoint's words fit for a log: one short, printable line without the key.
// Endpoints echo keys whole, cut short, or with the middle masked.
func (c *Client) quote(said string) string {
	key := c.config.Key
	said = strings.Map(printable, said)
	if key != "" {
		said = strings.ReplaceAll(said, key, hidden)
	}
	var line []rune
	for word := range strings.FieldsSeq(said) {
		if len(word) > maxWord || strings.Contains(word, "***") || givesAway(word, key) {
			word = hidden
		}
		if line = append(line, []rune(" "+word)...); len(line) > 1+maxQuote {
			return string(line[1:maxQuote]) + "…"
		}
	}
	return strings.TrimSpace(string(line))
}

func printable(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return ' '
	case unicode.IsPrint(r):
		return r
	}
	return -1
}

func givesAway(word, key string) bool {
	for i := range len(word) - telltaleRun + 1 {
		if strings.Contains(key, word[i:i+telltaleRun]) {
			return true
		}
	}
	separates := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_' }
	for part := range strings.FieldsFuncSeq(word, separates) {
		if len(part) >= telltaleEnd && (strings.HasPrefix(key, part) || strings.HasSuffix(key, part)) {
			return true
		}
	}
	return false
}
