package openai

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/lm"
	"github.com/adloop/adloop/internal/openai/openaitest"
)

var _ lm.Chat = (*Client)(nil)

func TestCompletionRoundTrip(t *testing.T) {
	s := openaitest.New(t)
	s.OnChat(func(openaitest.Request) openaitest.Reply {
		return openaitest.Reply{Content: `{"tagline":"Hi"}`, TopLogProbs: map[string]float64{"no": -2, "yes": -0.2}, PromptTokens: 30, CompletionTokens: 7}
	})
	got, usage, err := client(t, Config{URL: s.URL + "/", Key: testKey}).Complete(t.Context(), rewrite)
	if err != nil || string(got.JSON) != `{"tagline":"Hi"}` || usage != (ad.Usage{Calls: 1, InputTokens: 30, OutputTokens: 7}) {
		t.Errorf("got %s, %+v, %v", got.JSON, usage, err)
	}
	got, _, err = client(t, Config{URL: s.URL}).Complete(t.Context(), question)
	if err != nil || !slices.Equal(got.Tokens, []lm.Token{{Text: "yes", LogProb: -0.2}, {Text: "no", LogProb: -2}}) {
		t.Errorf("got %v, %v", got.Tokens, err)
	}
	want := []openaitest.Request{
		{Model: "tiny", Schema: "ad", Messages: rewrite.Messages, Authorization: "Bearer " + testKey},
		{Model: "tiny", LogProbs: true, Messages: question.Messages},
	}
	if !reflect.DeepEqual(s.Requests(), want) {
		t.Errorf("sent %+v, want %+v", s.Requests(), want)
	}
}

func TestRequestsHoldOnlyWhatEveryServerTakes(t *testing.T) {
	const common = `"model":"tiny","stream":false,"messages":[{"role":"user","content":"Is this ad good?"}]`
	for want, prompt := range map[string]lm.Prompt{
		`"max_tokens":1,"logprobs":true,"top_logprobs":20`: question,
		`"max_tokens":2000,"response_format":{"type":"json_schema","json_schema":{"name":"ad","strict":true,"schema":` +
			string(rewrite.Schema) + `}}`: rewrite,
	} {
		e := always(says("{}"))
		_, _, _ = e.client(t, Config{}).Complete(t.Context(), prompt)
		var request fields
		if err := json.Unmarshal([]byte("{"+common+","+want+"}"), &request); err != nil || !reflect.DeepEqual(e.requests, []fields{request}) {
			t.Errorf("sent %v, want %v (%v)", e.requests, request, err)
		}
	}
}

func TestTokenField(t *testing.T) {
	unsupported := answer{status: 400, body: `{"error":{"message":"Unsupported parameter: 'max_tokens' is not supported with this model. ` +
		`Use 'max_completion_tokens' instead.","param":"max_tokens","code":"unsupported_parameter"}}`}
	for name, test := range map[string]struct {
		setting string
		toOld   answer
		want    []string // over two calls
	}{
		"Ollama needs the old name": {"", says("{}"), []string{oldTokenField, oldTokenField}},
		"a reasoning model":         {"", unsupported, []string{oldTokenField, newTokenField, newTokenField}},
		"set to the new name":       {newTokenField, unsupported, []string{newTokenField, newTokenField}},
		"set to the old name":       {oldTokenField, unsupported, []string{oldTokenField, oldTokenField}},
		"another refusal":           {"", answer{status: 400, body: `{"error":"max_tokens is too large: 77"}`}, []string{oldTokenField, oldTokenField}},
		"vLLM's overflow names both": {"", answer{status: 400, body: `{"message":"'max_tokens' or 'max_completion_tokens' is too large: 77. ` +
			`This model's maximum context length is 100 tokens"}`}, []string{oldTokenField, oldTokenField}},
	} {
		var got []string
		e := &endpoint{script: func(request fields) answer {
			for _, field := range slices.Sorted(maps.Keys(request)) {
				if request[field] == 77.0 {
					got = append(got, field)
				}
			}
			if request[oldTokenField] != nil {
				return test.toOld
			}
			return says("{}")
		}}
		c := e.client(t, Config{MaxTokens: 77, TokenField: test.setting})
		for range 2 {
			if _, _, err := c.Complete(t.Context(), rewrite); err != nil && test.want[len(test.want)-1] == newTokenField {
				t.Errorf("%s: %v", name, err)
			}
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: sent %v, want %v", name, got, test.want)
		}
	}
}

const sample = "{\"a\":\"``` </think> é\"}"

var wrapped = []string{
	sample,
	"\n " + sample + "\n",
	"```json\n" + sample + "\n```",
	"```JSON\r\n" + sample + "\r\n```\n",
	"```\n" + sample + "```",
	"```json\n" + sample,
	"<think>\nPerhaps {\"a\":1}.\n</think>\n\n" + sample,
	"Perhaps {\"a\":1}.\n</think>\n\n" + sample,
	"<think></think>```json\n" + sample + "\n```",
}

func TestFencesAndThinkingAreStripped(t *testing.T) {
	for _, content := range wrapped {
		got, _, err := always(says(content)).client(t, Config{}).Complete(t.Context(), rewrite)
		if err != nil || string(got.JSON) != sample {
			t.Errorf("%q gave %s, %v", content, got.JSON, err)
		}
	}
}

func chose(choice string) answer { return ok(`{"choices":[{` + choice + `}]}`) }

var unusable = map[string]struct {
	answer answer
	cause  lm.Cause
	detail string
}{
	"cut off, though whole": {chose(`"finish_reason":"length","message":{"content":"{}"}`), lm.Nonsense, "--llm-max-tokens"},
	"filtered":              {chose(`"finish_reason":"content_filter","message":{"content":"{}"}`), lm.Declined, "filter"},
	"refused":               {chose(`"finish_reason":"stop","message":{"content":null,"refusal":"I can't\nhelp."}`), lm.Declined, "I can't help."},
	"null content":          {chose(`"finish_reason":"stop","message":{"content":null,"refusal":null}`), lm.Nonsense, "empty"},
	"tool_calls":            {chose(`"finish_reason":"tool_calls","message":{"content":"{}"}`), lm.Nonsense, "tool_calls"},
	"function_call":         {chose(`"finish_reason":"function_call","message":{"content":"{}"}`), lm.Nonsense, "function_call"},
	"a tool, and stop":      {chose(`"finish_reason":"stop","message":{"content":"{}","tool_calls":[{}]}`), lm.Nonsense, "tool"},
	"unfinished":            {chose(`"finish_reason":null,"message":{"content":"{}"}`), lm.Nonsense, "finish_reason"},
	"no choices":            {ok(`{"choices":[]}`), lm.Nonsense, "no choices"},
	"no body":               {ok(""), lm.Nonsense, "JSON"},
	"a login page":          {ok("\n<!doctype html><p>Sign in"), lm.Nonsense, "web page"},
	"a stream":              {ok("data: {}\n\n"), lm.Nonsense, "JSON"},
	"Latin-1":               {chose(`"finish_reason":"stop","message":{"content":"{\"a\":\"` + "\xe9" + `\"}"}`), lm.Nonsense, "UTF-8"},
	"two objects":           {says("{} {}"), lm.Nonsense, "one JSON object"},
	"an array":              {says("[{}]"), lm.Nonsense, "one JSON object"},
	"prose":                 {says("Sure! {}"), lm.Nonsense, "one JSON object"},
	"prose after":           {says("```json\n{}\n```\nEnjoy!"), lm.Nonsense, "one JSON object"},
	"unending thoughts":     {says("<think>{}"), lm.Nonsense, "empty"},
}

func TestUnusableReplies(t *testing.T) {
	for name, test := range unusable {
		t.Run(name, func(t *testing.T) {
			got, usage, err := client(t, Config{URL: serve(t, always(test.answer))}).Complete(t.Context(), rewrite)
			_ = wantFailure(t, err, test.cause, test.detail)
			if got.JSON != nil || usage.Calls != 1 {
				t.Errorf("got %s and %+v", got.JSON, usage)
			}
		})
	}
}

func TestAReasoningModelGetsRoomToThink(t *testing.T) {
	s := openaitest.New(t)
	s.OnChat(func(openaitest.Request) openaitest.Reply {
		return openaitest.Reply{Content: "{}", PromptTokens: 30, CompletionTokens: 7, ReasoningTokens: 3000}
	})
	c := client(t, Config{URL: s.URL})
	for _, want := range []ad.Usage{{Calls: 3, InputTokens: 60, OutputTokens: 2000 + 3007}, {Calls: 1, InputTokens: 30, OutputTokens: 3007}} {
		if got, usage, err := c.Complete(t.Context(), rewrite); err != nil || string(got.JSON) != "{}" || usage != want {
			t.Errorf("got %s, %+v, %v; want %+v", got.JSON, usage, err, want)
		}
	}
	_, _, err := client(t, Config{URL: s.URL, MaxTokens: 2000}).Complete(t.Context(), rewrite)
	_ = wantFailure(t, err, lm.Nonsense, "--llm-max-tokens")
	_, _, err = c.Complete(t.Context(), question)
	_ = wantFailure(t, err, lm.BadSetup, "'logprobs' is not supported")
}

func TestEveryServersSignOfReasoningIsKnown(t *testing.T) {
	for name, cut := range map[string]answer{
		"OpenAI":       {status: 400, body: `{"error":{"message":"Could not finish the message because max_tokens or model output limit was reached."}}`},
		"Ollama, vLLM": chose(`"finish_reason":"length","message":{"content":"","reasoning":"Hm"}`),
		"llama-server": chose(`"finish_reason":"length","message":{"content":"","reasoning_content":"Hm"}`),
		"unparsed":     chose(`"finish_reason":"length","message":{"content":"\n<think>Hm"}`),
	} {
		t.Run(name, func(t *testing.T) {
			e := always(cut)
			c := e.client(t, Config{})
			_, _, err := c.Complete(t.Context(), rewrite)
			if _ = wantFailure(t, err, lm.Nonsense, "--llm-max-tokens"); len(e.requests) != 2 || e.requests[1][oldTokenField] != 16_000.0 {
				t.Errorf("sent %v", e.requests)
			}
			_, _, err = c.Complete(t.Context(), question)
			_ = wantFailure(t, err, lm.BadSetup, "reasons before it answers")
		})
	}
}

func TestFewerTopTokensAreAskedOfAzure(t *testing.T) {
	e := &endpoint{script: func(request fields) answer {
		if request["top_logprobs"] != 5.0 {
			return answer{status: 400, body: `{"error":{"message":"Invalid value for 'top_logprobs': must be less than or equal to 5."}}`}
		}
		return started(`"token":"y","logprob":-1`)
	}}
	c := e.client(t, Config{})
	for _, calls := range []int64{2, 1} {
		if got, usage, err := c.Complete(t.Context(), question); err != nil || len(got.Tokens) != 1 || usage.Calls != calls {
			t.Errorf("got %v, %+v, %v", got.Tokens, usage, err)
		}
	}
}

func TestOpenAIIsToldNotToKeepChats(t *testing.T) {
	e := always(says("{}"))
	c := client(t, Config{URL: "https://eu.api.openai.com/v1"})
	c.http.Transport = e // nothing leaves the process
	if _, _, err := c.Complete(t.Context(), rewrite); err != nil || e.requests[0]["store"] != false {
		t.Errorf("sent %v, %v", e.requests, err)
	}
}

func TestOversizedReply(t *testing.T) {
	padded := ok(says("{}").body + strings.Repeat(" ", maxReplySize))
	_, usage, err := client(t, Config{URL: serve(t, always(padded))}).Complete(t.Context(), rewrite)
	_ = wantFailure(t, err, lm.Nonsense, "16 MiB")
	if usage.OutputTokens != defaultMaxTokens {
		t.Errorf("estimated %+v, want the cap", usage)
	}
}

func started(token string) answer {
	return chose(`"finish_reason":"length","message":{"content":"y"},"logprobs":{"content":[{` + token + `},{"token":"later","logprob":-1}]}`)
}

func TestFirstTokens(t *testing.T) {
	const no = `{"token":"n","logprob":-1}`
	for token, want := range map[string][]lm.Token{
		`"token":"y","logprob":-2,"top_logprobs":[` + no + `,{"token":"y","logprob":-2}]`:        {{Text: "n", LogProb: -1}, {Text: "y", LogProb: -2}},
		`"token":"y","logprob":-3,"top_logprobs":[` + no + `]`:                                   {{Text: "n", LogProb: -1}, {Text: "y", LogProb: -3}},
		`"token":"y","logprob":-9999.0,"top_logprobs":[` + no + `,{"token":"z","logprob":null}]`: {{Text: "n", LogProb: -1}},
		`"token":"y","logprob":1e-7,"top_logprobs":[]`:                                           {{Text: "y"}},
	} {
		got, _, err := always(started(token)).client(t, Config{}).Complete(t.Context(), question)
		if err != nil || !slices.Equal(got.Tokens, want) {
			t.Errorf("%s gave %v, %v", token, got.Tokens, err)
		}
	}
	for _, token := range []string{`"token":"y","logprob":0.9`, `"token":"y","logprob":-9999`, `"token":"y"`} {
		_, _, err := always(started(token)).client(t, Config{}).Complete(t.Context(), question)
		_ = wantFailure(t, err, lm.Nonsense, "probability")
	}
	_, _, err := always(says("yes")).client(t, Config{}).Complete(t.Context(), question)
	_ = wantFailure(t, err, lm.BadSetup, "no log-probabilities")
}

func FuzzReply(f *testing.F) {
	for _, content := range wrapped {
		f.Add(uint16(0), says(content).body)
	}
	for _, test := range unusable {
		f.Add(uint16(test.answer.status-200), test.answer.body)
	}
	for _, test := range rejections {
		f.Add(uint16(test.status-200), test.body)
	}
	f.Add(uint16(0), started(`"token":"y","logprob":-1,"top_logprobs":[{"token":"n","logprob":-2}]`).body)
	f.Add(uint16(0), `{"data":[{"index":0,"embedding":[3e38,-1e-45]}],"usage":{"prompt_tokens":3}}`)
	f.Fuzz(func(t *testing.T, status uint16, body string) {
		c := always(answer{200 + int(status%400), body, []string{"X-Should-Retry", "false"}}).client(t, Config{})
		succeeded := func(usage ad.Usage, err error) bool {
			if usage.Calls < 1 || min(usage.InputTokens, usage.OutputTokens) < 0 || usage.Tokens() > 2*maxReportedTokens {
				t.Fatalf("used %+v", usage)
			}
			if err != nil {
				_ = wantFailure(t, err, lm.CauseOf(err), "")
			}
			return err == nil
		}
		if got, usage, err := c.Complete(t.Context(), rewrite); succeeded(usage, err) && (!json.Valid(got.JSON) || got.JSON[0] != '{') {
			t.Fatalf("%s is not an object", got.JSON)
		}
		impossible := func(t lm.Token) bool { return t.LogProb > 0 || t.LogProb <= -9999 }
		if got, usage, err := c.Complete(t.Context(), question); succeeded(usage, err) && (len(got.Tokens) == 0 || slices.ContainsFunc(got.Tokens, impossible)) {
			t.Fatalf("got tokens %v", got.Tokens)
		}
		if got, usage, err := c.Embed(t.Context(), []string{"a"}); succeeded(usage, err) {
			wantUnit(t, got[0])
		}
	})
}
