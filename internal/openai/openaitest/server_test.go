package openaitest_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/lm"
	"github.com/adloop/adloop/internal/openai"
	"github.com/adloop/adloop/internal/openai/openaitest"
)

func holding(property string) string {
	return `{"type":"object","properties":{"a":` + property + `},"required":["a"],"additionalProperties":false}`
}

func TestOnlyStrictSchemasPass(t *testing.T) {
	c, err := openai.New(openai.Config{URL: openaitest.New(t).URL, Model: "m"})
	if err != nil {
		t.Fatal(err)
	}
	flat := holding(`{"type":["string","null"]}`)
	deep := flat
	for range 9 {
		deep = holding(deep)
	}
	for _, test := range []struct{ name, schema, fault string }{
		{"ad", flat, ""},
		{"ad", deep, ""},
		{"ad", holding(`{"anyOf":[{"type":"array","items":` + flat + `},{"type":"null"}]}`), ""},
		{"an ad", flat, "name"},
		{"ad", holding(deep), "levels"},
		{"ad", `{"type":"string"}`, "root"},
		{"ad", holding(`{}`), "no type"},
		{"ad", holding(`{"type":"array"}`), "a.items"},
		{"ad", holding(`{"type":"array","items":{"type":["object","null"]}}`), "additionalProperties"},
		{"ad", strings.Replace(flat, `["a"]`, `[]`, 1), "required"},
	} {
		prompt := lm.Prompt{Name: test.name, Schema: json.RawMessage(test.schema), Messages: []lm.Message{{Role: "user", Content: "Hi"}}}
		_, _, err := c.Complete(t.Context(), prompt)
		if (err == nil) != (test.fault == "") || err != nil && !strings.Contains(err.Error(), test.fault) {
			t.Errorf("%s: got %v, want %q", test.schema, err, test.fault)
		}
	}
}
