package slack

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf16"

	sdk "github.com/slack-go/slack"
	"github.com/slack-go/slack/slackutilsx"

	"github.com/adloop/adloop/internal/ad"
)

// The action ids of a message's buttons.
const (
	approveAction = "approve"
	rejectAction  = "reject"
	dialogAction  = "score"
	articleAction = "article"
)

// Room for text, in characters. Only the header and the link are at Slack's ceilings; the rest keeps a message readable.
const (
	headerRoom = 150
	linkRoom   = 3000
	adRoom     = 1500
	lineRoom   = 400

	verdictsShown = 10
)

const reviewerPrefix = "slack:"

var slackReviewer = regexp.MustCompile(`^` + reviewerPrefix + `([A-Z0-9]{1,30})$`)

var outcomes = map[ad.Status]string{
	ad.Pending: "Waiting for review", ad.Approved: "Approved", ad.Rejected: "Rejected", ad.Blocked: "Blocked", ad.Retired: "Retired",
}

// sendMessage posts or updates a candidate's message. Slack refuses a whole message for a link
// that it finds invalid, by rules that it does not publish, so the second try has none.
func sendMessage(q *ad.Question, verdicts []ad.Feedback, send func(sdk.MsgOption) error) error {
	link := articleLink(q)
	err := send(message(q, verdicts, link))
	if link != "" && errorCode(err) == "invalid_blocks" {
		return send(message(q, verdicts, ""))
	}
	return err
}

func articleLink(q *ad.Question) string {
	if o := q.Origin; o != nil && len(o.URL) <= linkRoom && (strings.HasPrefix(o.URL, "https://") || strings.HasPrefix(o.URL, "http://")) {
		return o.URL
	}
	return ""
}

// message returns the whole of a candidate's message as it should now be.
func message(q *ad.Question, verdicts []ad.Feedback, link string) sdk.MsgOption {
	outcome := outcomes[q.Status]
	blocks := []sdk.Block{sdk.NewHeaderBlock(plain(outcome+": "+q.Brand, headerRoom))}
	blocks = append(blocks, subject(q, link)...)
	if q.Reason != "" {
		blocks = append(blocks, labelled(map[bool]string{true: "Why it is held", false: "Why"}[q.Status == ad.Pending], q.Reason, lineRoom))
	}
	if earlier := len(verdicts) - verdictsShown; earlier > 0 {
		blocks = append(blocks, sdk.NewContextBlock("", plain(fmt.Sprintf("Earlier verdicts not shown: %d", earlier), lineRoom)))
		verdicts = verdicts[earlier:]
	}
	for i := range verdicts {
		blocks = append(blocks, verdictLine(&verdicts[i]))
	}
	return content(fmt.Sprintf("%s: %s: %s", outcome, clip(q.Brand, headerRoom), q.Text), append(blocks, buttons(q))...)
}

// content is a message whose notification stays text too, and whose links do not unfurl.
func content(notification string, blocks ...sdk.Block) sdk.MsgOption {
	return sdk.MsgOptionCompose(
		sdk.MsgOptionText(clip(notification, lineRoom), true), sdk.MsgOptionBlocks(blocks...), sdk.MsgOptionParse(false),
		sdk.MsgOptionDisableMarkdown(), sdk.MsgOptionDisableLinkUnfurl(), sdk.MsgOptionDisableMediaUnfurl(),
	)
}

// subject shows what is to be judged, with a button for the article's link unless that is "".
func subject(q *ad.Question, link string) []sdk.Block {
	blocks := []sdk.Block{labelled("Anchor", withCTA(q.Anchor), adRoom), labelled("Edit", withCTA(q.Creative), adRoom)}
	if q.Origin == nil || q.Origin.Title+q.Origin.URL == "" {
		return blocks
	}
	article := labelled("Article", cmp.Or(q.Origin.Title, q.Origin.URL), lineRoom)
	if link != "" {
		article.Accessory = sdk.NewAccessory(button(articleAction, "", "Open article").WithURL(link))
	}
	return append(blocks, article)
}

func withCTA(c ad.Creative) string {
	if c.CTA == "" {
		return c.Text
	}
	return c.Text + " [" + c.CTA + "]"
}

// verdictLine says who said what.
func verdictLine(f *ad.Feedback) sdk.Block {
	who := plain(cmp.Or(strings.TrimSpace(f.Reviewer), "Someone"), headerRoom)
	if user := slackReviewer.FindStringSubmatch(f.Reviewer); user != nil {
		who = sdk.NewTextBlockObject(sdk.MarkdownType, "<@"+user[1]+">", false, true)
	}
	said := map[bool]string{true: "approved", false: "rejected"}[f.Approved]
	for i, score := range f.Scores() {
		if *score != nil {
			said += fmt.Sprintf(" · %s %.2g/%d", scoreNames[i], toPoints(**score), topPoints)
		}
	}
	if f.Note != "" {
		said += " · Note: " + f.Note
	}
	return sdk.NewContextBlock("", who, plain(said, lineRoom))
}

func buttons(q *ad.Question) sdk.Block {
	var offered []sdk.BlockElement
	if q.Status == ad.Pending {
		offered = append(offered, button(approveAction, q.ID, "Approve").WithStyle(sdk.StylePrimary))
	}
	if q.Status == ad.Pending || q.Status == ad.Approved {
		offered = append(offered, button(rejectAction, q.ID, "Reject").WithStyle(sdk.StyleDanger))
	}
	return sdk.NewActionBlock("", append(offered, button(dialogAction, q.ID, "Scores and note…"))...)
}

func button(action, value, label string) *sdk.ButtonBlockElement {
	return sdk.NewButtonBlockElement(action, value, plain(label, lineRoom))
}

func labelled(label, text string, room int) *sdk.SectionBlock {
	return sdk.NewSectionBlock(plain(label+": "+text, room), nil, nil)
}

// plain returns text in which Slack sees no markup, mention or emoji.
func plain(text string, room int) *sdk.TextBlockObject {
	return sdk.NewTextBlockObject(sdk.PlainTextType, clip(text, room), false, false)
}

// clip cuts text to a length that holds whether Slack counts before or after escaping, in code points or in UTF-16.
func clip(text string, room int) string {
	used, cut := 0, 0
	for i, r := range text {
		if used < room {
			cut = i
		}
		if used += utf16.RuneLen(r); strings.ContainsRune("&<>", r) {
			used += len(slackutilsx.EscapeMessage(string(r))) - 1
		}
		if used > room {
			return text[:cut] + "…"
		}
	}
	return text
}
