package learn

import (
	"strings"

	"github.com/adloop/adloop/internal/lm"
)

// A Lesson is a line of a file for supervised fine-tuning.
type Lesson struct {
	Messages []lm.Message `json:"messages"`
}

// A Preference is a line of a file for direct preference optimisation.
type Preference struct {
	Input        Lesson       `json:"input"`
	Preferred    []lm.Message `json:"preferred_output"`
	NonPreferred []lm.Message `json:"non_preferred_output"`
}

func reply(content string) []lm.Message { return []lm.Message{{Role: "assistant", Content: content}} }

// JudgeLessons teach a model to answer as reviewers did.
func JudgeLessons(verdicts []Verdict) (lessons []Lesson) {
	for _, v := range verdicts {
		question := lm.Case{Brand: v.Brief.Brand, Article: v.Brief.Article.Title, Text: v.Text}.Messages()
		lessons = append(lessons, Lesson{append(question, reply(lm.Answer(v.Approved))...)})
	}
	return lessons
}

// WriterLessons teach a model to make the edits that reviewers approved.
func WriterLessons(verdicts []Verdict) (lessons []Lesson) {
	for _, v := range verdicts {
		if v.Approved && v.Anchor.Text != "" {
			prompt, answer := v.RewriteMessages()
			lessons = append(lessons, Lesson{append(prompt, reply(answer)...)})
		}
	}
	return lessons
}

// Preferences pair approved ads with rejected ones of the same brand and article. Edits of one anchor are paired
// first, under the rewrite step's prompt. Ads that are left without a partner are paired under a plain one.
func Preferences(verdicts []Verdict) (preferences []Preference) {
	paired := map[*Verdict]bool{}
	for _, byAnchor := range []bool{true, false} {
		var order [][3]string
		groups := map[[3]string]*[2][]*Verdict{}
		for i := range verdicts {
			v, key := &verdicts[i], [3]string{verdicts[i].Brief.Brand, verdicts[i].Brief.Article.Title}
			if byAnchor {
				if key[2] = v.Anchor.Text; key[2] == "" {
					continue
				}
			}
			if groups[key] == nil {
				groups[key], order = new([2][]*Verdict), append(order, key)
			}
			side := &groups[key][int(oneIf(v.Approved))]
			*side = append(*side, v)
		}
		for _, key := range order {
			rejected, approved := groups[key][0], groups[key][1]
			for i := 0; min(len(rejected), len(approved)) > 0 && i < max(len(rejected), len(approved)); i++ {
				good, bad := approved[i%len(approved)], rejected[i%len(rejected)]
				if !paired[good] || !paired[bad] {
					paired[good], paired[bad] = true, true
					preferences = append(preferences, prefer(good, bad, byAnchor))
				}
			}
		}
	}
	return preferences
}

func prefer(good, bad *Verdict, sameAnchor bool) Preference {
	if sameAnchor {
		prompt, preferred := good.RewriteMessages()
		_, other := bad.RewriteMessages()
		return Preference{Lesson{prompt}, reply(preferred), reply(other)}
	}
	request := []string{"Write a short ad."}
	if brand := good.Brief.Brand; brand != "" {
		request = append(request, "Brand: "+brand)
	}
	if title := good.Brief.Article.Title; title != "" {
		request = append(request, "Article: "+lm.Excerpt(title, 600))
	}
	return Preference{Lesson{[]lm.Message{{Role: "user", Content: strings.Join(request, "\n")}}}, reply(good.Text), reply(bad.Text)}
}
