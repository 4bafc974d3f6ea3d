package creative

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
)

// saved writes a predictor as DSPy does for a signature given as text.
func saved(instructions, demos string, fields ...string) string {
	for i, name := range fields {
		fields[i] = fmt.Sprintf(`{"prefix": "%s:", "description": "${%s}"}`, capitalise(name), name)
	}
	return fmt.Sprintf(`{"traces": [], "train": [], "demos": [%s], "signature": {"instructions": %q, "fields": [%s]},
		"lm": {"model": "openai/m", "api_key": "sk-secret"}}`, demos, instructions, strings.Join(fields, ","))
}

var (
	savedStrategist = saved("Plan.", "", "brief", "article", "reasoning", "angle", "avoid")
	savedRewrite    = saved("Edit.", `{"brief": "Coffee", "article": "Hikes", "text": "Good coffee", "cta": "Buy"},
		{"augmented": true, "anchor": "Good coffee, fast.", "angle": "early hikes", "avoid": "tea", "text": "Good coffee, before the trail.", "cta": "Buy"}`,
		"anchor", "angle", "avoid", "text", "cta")
	savedProgram = `{"plan.predict": ` + savedStrategist + `, "delta_rewrite": ` + savedRewrite + `, "metadata": {"dependency_versions": {"dspy": "3.3.1"}}}`
)

func TestAProgramThatDSPySavedIsUsed(t *testing.T) {
	p, err := LoadProgram([]byte(savedProgram))
	if err != nil {
		t.Fatal(err)
	}
	if p.Strategist.Instructions != "Plan." || !reflect.DeepEqual(p.Critic, BuiltinProgram().Critic) {
		t.Errorf("got %+v", p)
	}
	messages := rewrite.prompt(p.Rewrite, RewriteInput{}).Messages
	if len(messages) != 4 || !strings.HasPrefix(messages[0].Content, "Edit.") || strings.Contains(messages[0].Content, "${") ||
		messages[1].Content != `{"anchor":"Good coffee, fast.","angle":"early hikes","avoid":"tea","cta":"Buy"}` ||
		messages[2].Content != `{"text":"Good coffee, before the trail.","cta":"Buy"}` {
		t.Errorf("the prompt is %q", messages)
	}
	if file, _ := p.MarshalBinary(); strings.Contains(string(file), "sk-secret") {
		t.Error("the key is saved")
	}
}

func TestFieldsMayBeDeclaredInAnotherOrder(t *testing.T) {
	turned := strings.Replace(saved("Plan.", "", "article", "brief", "avoid", "angle"), "${angle}", "a pun", 1)
	p, err := LoadProgram([]byte(`{"first": ` + turned + `, "second": ` + savedRewrite + `}`))
	if want := []string{strategist.descriptions[0], strategist.descriptions[1], "a pun", strategist.descriptions[3]}; err != nil || !slices.Equal(p.Strategist.Descriptions, want) {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestDemosOfWholeArticlesAreCutToFit(t *testing.T) {
	step := BuiltinProgram().Strategist
	step.Demos = slices.Repeat([]Demo{{"brief": "Coffee", "article": strings.Repeat("word ", 20_000), "angle": "hikes", "avoid": []any{}}}, mostDemos)
	messages, size := strategist.prompt(step, StrategistInput{}).Messages, 0
	for _, m := range messages[1 : len(messages)-1] {
		size += len(m.Content)
	}
	if size > demoBytes || size < demoBytes-2*ArticleBytes {
		t.Errorf("%d messages hold %d bytes of demos", len(messages), size)
	}
}

func TestASavedProgramHasDSPysLayout(t *testing.T) {
	example := Example{Brief: pictured, Anchor: Copy{"Shoes", "Buy"}, Text: "Shoes <b>", Trace: ad.Trace{Angle: "runs", Draft: "Shoos"}}
	file, _ := BuiltinProgram().WithDemos([]Example{example}).MarshalBinary()
	var layout map[string]map[string]any
	if err := json.Unmarshal(file, &layout); err != nil || len(layout) != 4 || layout["metadata"]["dependency_versions"] == nil {
		t.Fatalf("%v: %s", err, file)
	}
	for step, prefixes := range map[string]string{"strategist": "Brief: Article: Angle: Avoid: ", "rewrite": "Anchor: Angle: Avoid: Text: Cta: ", "critic": "Anchor: Draft: Avoid: Text: Cta: "} {
		got := ""
		for _, field := range layout[step]["signature"].(map[string]any)["fields"].([]any) {
			got += field.(map[string]any)["prefix"].(string) + " "
		}
		keys := slices.Sorted(maps.Keys(layout[step]))
		if got != prefixes || !slices.Equal(keys, []string{"demos", "lm", "signature", "traces", "train"}) || len(layout[step]["demos"].([]any)) != 1 {
			t.Errorf("%s has the prefixes %q and the keys %q in %v", step, got, keys, layout[step])
		}
	}
}

func TestAProgramOfOtherSignaturesIsRefused(t *testing.T) {
	for file, cause := range map[string]string{
		`{"rewrite": ` + saved("Edit.", "", "anchor", "angle", "tagline") + `}`: "has 3 fields, and rewrite (anchor, angle, avoid -> text, cta) has 5",
		`{"rewrite": ` + savedRewrite + `}`:                                     "no predictor strategist",
		`{"answer": ` + saved("Answer.", "", "question", "answer") + `}`:        `"answer" is none of`,
		`{"a": ` + savedRewrite + `, "b": ` + savedRewrite + `}`:                "are both rewrite",
		strings.Replace(savedProgram, "Edit.", " ", 1):                          "instructions is empty",
		savedRewrite:       "is not a predictor",
		savedProgram[:200]: "not a program that DSPy saved",
		"{" + strings.Repeat(" ", maxProgramSize): "larger than",
	} {
		if _, err := LoadProgram([]byte(file)); ad.CodeOf(err) != ad.Invalid || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func FuzzLoadProgram(f *testing.F) {
	f.Add([]byte(savedProgram))
	f.Fuzz(func(t *testing.T, file []byte) {
		p, err := LoadProgram(file)
		if err != nil {
			return
		}
		rewrite.prompt(p.Rewrite, RewriteInput{})
		again, _ := p.MarshalBinary()
		loaded, err := LoadProgram(again)
		if err != nil {
			t.Fatal(err)
		} else if third, _ := loaded.MarshalBinary(); string(third) != string(again) {
			t.Errorf("%s became %s", again, third)
		}
	})
}
