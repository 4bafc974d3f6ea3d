package openaitest

import (
	"encoding/json"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/lm"
)

var (
	liked    = strings.Fields("calm gentle quiet sunny")
	disliked = strings.Fields("loud wild heavy rough")
	subjects = strings.Fields(`garden river forest meadow harbour valley market island village bridge canal orchard castle museum library
		beach mountain lake park city desert canyon farm coast prairie lagoon glacier vineyard campus stadium`)
	outings = strings.Fields("walks trips visits days mornings evenings")
)

// Likes is the taste of a scripted reviewer.
func Likes(text string) bool { return hasAny(text, liked) }

func hasAny(text string, words []string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(text, w) })
}

// Note is what that reviewer says of an ad that it rejects.
const Note = "Too brash. Keep the tone calm."

// Article returns one of 180 harmless articles.
func Article(n int) (title, text string) {
	subject, outing := subjects[n%len(subjects)], outings[n/len(subjects)%len(outings)]
	return "A guide to " + subject + " " + outing, "We think that " + subject + " " + outing + " are the best part of the week. " +
		"There is a lot to see at the " + subject + ", and it is easy to get there. Most of our readers say that they would go again."
}

// Edit returns an edit of an anchor for that article, which the reviewer likes or does not.
func Edit(anchor string, n int, good bool, rng *rand.Rand) string {
	title, _ := Article(n)
	return edit(anchor, strings.TrimPrefix(title, "A guide to "), good, rng)
}

func edit(anchor, angle string, good bool, rng *rand.Rand) string {
	tones := disliked
	if good {
		tones = liked
	}
	return anchor + " on " + tones[rng.IntN(len(tones))] + " " + angle
}

// Copywriter returns a model for those articles, whose replies depend on the prompt alone. Three in ten of its
// edits are liked. If it is heedful, more are when its instructions ask for calm and when its examples are liked,
// and it proposes such instructions once it has seen the reviewer's note. As a judge it mostly knows what is liked.
func Copywriter(heedful bool) func(Request) Reply {
	return func(r Request) Reply {
		hash := fnv.New64a()
		_ = json.NewEncoder(hash).Encode(r.Messages) // a hash takes anything
		rng, last := rand.New(rand.NewPCG(hash.Sum64(), 0)), r.Messages[len(r.Messages)-1].Content
		var in struct{ Article, Anchor, Angle, Draft, CTA, Ad string }
		_ = json.Unmarshal([]byte(last), &in) // a step that needs a field fails without it
		reply := Reply{PromptTokens: 300, CompletionTokens: 20}
		switch r.Schema {
		case "strategist":
			title, _, _ := strings.Cut(in.Article, "\n")
			reply.Content = lm.Data(map[string]any{"angle": strings.TrimPrefix(title, "A guide to "), "avoid": []string{"blisters"}})
		case "rewrite":
			chance := 0.3
			if heedful {
				chance += guided(r.Messages)
			}
			reply.Content = lm.Data(map[string]string{"text": edit(in.Anchor, in.Angle, rng.Float64() < chance, rng), "cta": in.CTA})
		case "critic":
			reply.Content = lm.Data(map[string]string{"text": in.Draft, "cta": in.CTA})
		case "propose_instructions":
			advice := "Be brief, like the " + subjects[rng.IntN(len(subjects))] + "."
			if strings.Contains(last, Note) {
				advice += " Keep the tone calm."
			}
			reply.Content = lm.Data(map[string]string{"instructions": advice})
		default:
			yes := 0.1 + 0.2*rng.Float64()
			if heedful && Likes(in.Ad) {
				yes += 0.6
			}
			reply.TopLogProbs = map[string]float64{"yes": math.Log(yes), "no": math.Log(1 - yes)}
		}
		return reply
	}
}

func guided(messages []lm.Message) (gain float64) {
	if strings.Contains(messages[0].Content, "calm") {
		gain = 0.35
	}
	for _, m := range messages {
		if m.Role == "assistant" && Likes(m.Content) {
			gain += 0.3 / float64(len(messages)/2-1)
		}
	}
	return gain
}
