package console

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/adloop/adloop/internal/ad"
)

const changesShown = 50

type changesView struct {
	Entries []ad.AuditEntry
	Older   string // the next page, if there is one
}

func (c *Console) listChanges(r *request) error {
	entries, err := c.Store.Audit(r.Context(), *cmp.Or(r.form.whole("before"), new(int64)), changesShown+1)
	if err != nil {
		return err
	}
	view := changesView{Entries: entries}
	if len(entries) > changesShown {
		view = changesView{entries[:changesShown], linkTo("/console/changes", "before", entries[changesShown-1].Serial)}
	}
	return r.render(page{
		Template: "changes", Title: "Changes", Section: "changes", Data: view,
		Lead: "Who changed what, in the console, through the API or from the command line.",
	})
}

// settingWords are the editor's words for the settings whose names do not explain themselves.
var settingWords = map[string]string{
	"destination": "link", "cta": "button text", "image_url": "image", "layout": "shape", "prior": "head start", "goal": "aim",
	"start": "first day", "end": "last day", "max_impressions": "ads in all", "max_daily_impressions": "ads a day", "pacing": "pace",
	"frequency_cap.impressions": "ads for one reader", "frequency_cap.hours": "within hours", "house": "house ad",
	"targeting.exclude_keywords": "keywords to keep away from", "safety.block": "blocked articles", "brief": "about the brand",
	"avoid": "words not to use", "generate": "drafts for an article", "top_k": "ads to try",
}

var changeLine = regexp.MustCompile(`(?m)^(?:anchors\[(\d+)\]\.)?([a-z_.]+): (.* → .*)$`)

// inWords rewrites lines of the form "path: old → new" for people who have never seen the API.
func inWords(detail string) string {
	return changeLine.ReplaceAllStringFunc(detail, func(line string) string {
		parts := changeLine.FindStringSubmatch(line)
		name := cmp.Or(settingWords[parts[2]], strings.NewReplacer("targeting.", "", "_", " ", ".", " ").Replace(parts[2]))
		if i, err := strconv.Atoi(parts[1]); err == nil {
			name = fmt.Sprintf("ad %d, %s", i+1, name)
		}
		change := cmp.Or(map[string]string{"none → true": "no → yes", "true → none": "yes → no"}[parts[3]], parts[3])
		return capital(name) + ": " + change
	})
}
