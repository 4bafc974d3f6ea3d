package slack

import (
	"context"
	"errors"
	"slices"

	sdk "github.com/slack-go/slack"

	"github.com/adloop/adloop/internal/ad"
)

// hopeless reports whether Slack refuses this one message, and always will.
func hopeless(err error) bool {
	return slices.Contains([]string{
		"invalid_blocks", "invalid_blocks_format", "msg_too_long", "msg_blocks_too_long",
		"message_not_found", "cant_update_message", "edit_window_closed",
	}, errorCode(err))
}

// A poster gives each pending candidate a message.
type poster struct {
	*Bot
	settled map[string]bool // queued candidates that need no post, which spares the store the question
	unsaved struct{ candidateID, ts string }
}

// postNext posts the first candidate in the queue that has no message.
func (p *poster) postNext(ctx context.Context) (more bool, err error) {
	if err := p.save(ctx); err != nil {
		return false, err
	}
	queue := p.config.Engine.ReviewQueue()
	if p.settled == nil || len(p.settled) > 2*len(queue) {
		p.settled = map[string]bool{}
	}
	for i := range queue {
		if id := queue[i].ID; !p.settled[id] {
			if sent, err := p.post(ctx, id); sent || err != nil {
				return true, err
			}
		}
	}
	return false, nil
}

func (p *poster) post(ctx context.Context, id string) (sent bool, _ error) {
	ts, _, err := p.config.Store.SlackMessage(ctx, p.config.Channel, id)
	if p.settled[id] = ts != ""; err != nil || ts != "" {
		return false, fromStore(err)
	}
	question, verdicts, err := p.config.Store.Question(ctx, id)
	if err != nil || question.Status != ad.Pending { // the queue is a moment behind the store
		return false, fromStore(err)
	}
	err = sendMessage(&question, verdicts, func(m sdk.MsgOption) (err error) {
		_, ts, err = p.api.PostMessageContext(ctx, p.config.Channel, m)
		return err
	})
	switch {
	case hopeless(err):
		p.config.Log.Error("Slack refuses a candidate's message; review it in the console", "candidate", id, "cause", cause(err))
		p.settled[id] = true
		return true, nil
	case err != nil:
		return false, err
	case ts == "":
		return false, errors.New("the reply names no message")
	}
	p.settled[id], p.unsaved.candidateID, p.unsaved.ts = true, id, ts
	return true, p.save(ctx)
}

// save records the message that was posted last. Nothing else is posted until that has worked.
func (p *poster) save(ctx context.Context) error {
	if p.unsaved.ts == "" {
		return nil
	}
	err := p.config.Store.SaveSlackMessage(context.WithoutCancel(ctx), p.config.Channel, p.unsaved.candidateID, p.unsaved.ts, ad.Pending, 0)
	if err == nil {
		p.unsaved.ts = ""
	}
	return fromStore(err)
}

// An updater makes messages show what has become of their candidates.
type updater struct {
	*Bot
	serial int64    // of the latest change in the store that stale takes account of
	stale  []string // candidates
}

// updateNext updates one message that is out of date.
func (u *updater) updateNext(ctx context.Context) (more bool, err error) {
	// New changes go first, so that a reviewer's click does not wait behind a backlog.
	fresh, latest, err := u.config.Store.StaleSlackMessages(ctx, u.config.Channel, u.serial)
	if err != nil {
		return false, fromStore(err)
	}
	for _, id := range fresh {
		if !slices.Contains(u.stale, id) {
			u.stale = append(u.stale, id)
		}
	}
	if u.serial = latest; len(u.stale) == 0 {
		return false, nil
	}
	last := len(u.stale) - 1
	if err := u.update(ctx, u.stale[last]); err != nil {
		return false, err
	}
	u.stale = u.stale[:last]
	return true, nil
}

func (u *updater) update(ctx context.Context, id string) error {
	// The revision is read first, so a verdict that comes meanwhile leaves the message stale.
	ts, revision, err := u.config.Store.SlackMessage(ctx, u.config.Channel, id)
	if err != nil {
		return fromStore(err)
	}
	question, verdicts, err := u.config.Store.Question(ctx, id)
	if err != nil {
		return fromStore(err)
	}
	err = sendMessage(&question, verdicts, func(m sdk.MsgOption) error {
		_, _, _, err := u.api.UpdateMessageContext(ctx, u.config.Channel, ts, m)
		return err
	})
	if hopeless(err) {
		u.config.Log.Warn("Slack refuses to update a candidate's message", "candidate", id, "cause", cause(err))
	} else if err != nil {
		return err
	}
	return fromStore(u.config.Store.SaveSlackMessage(ctx, u.config.Channel, id, ts, question.Status, revision))
}
