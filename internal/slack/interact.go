package slack

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"time"

	sdk "github.com/slack-go/slack"

	"github.com/adloop/adloop/internal/ad"
)

// Times, in seconds.
const (
	acknowledgeWithin = 2  // Slack allows 3, the network included
	triggerLife       = 3  // in which a dialog must open
	storeFor          = 15 // how long a verdict waits for a store that is locked or full
	tellFor           = 15 // how long a word to the reviewer waits for Slack
)

// interact acts on a click or a submitted dialog. It returns the body of the acknowledgement, or nil for none,
// when that is done or when Slack can wait no longer. The work goes on in either case.
func (b *Bot) interact(in *sdk.InteractionCallback) any {
	reply, late := make(chan any), make(chan struct{})
	defer close(late)
	b.handling.Go(func() {
		answer := func(body any) (inTime bool) {
			select {
			case reply <- body:
				return true
			case <-late:
				return false
			}
		}
		switch {
		case in.User.ID == "":
			answer(nil)
		case in.Type == sdk.InteractionTypeViewSubmission && in.View.CallbackID == dialogID:
			b.submit(in, answer)
		case in.Type == sdk.InteractionTypeBlockActions && len(in.ActionCallback.BlockActions) == 1:
			complaint := b.click(in, in.ActionCallback.BlockActions[0])
			if answer(nil); complaint != "" {
				b.tell(clickedIn(in), in.User.ID, complaint)
			}
		default:
			answer(nil)
		}
	})
	select {
	case body := <-reply:
		return body
	case <-time.After(acknowledgeWithin * b.config.second):
		return nil
	}
}

// submit stores a dialog's verdict. A failure shows in the dialog, unless that has had to close.
func (b *Bot) submit(in *sdk.InteractionCallback, answer func(body any) (inTime bool)) {
	f, err := readDialog(&in.View)
	if err == nil {
		err = b.store(in, f)
	}
	if err == nil {
		answer(nil)
		return
	}
	complaint := notStored(err)
	if !answer(sdk.NewErrorsViewSubmissionResponse(map[string]string{verdictInput: complaint})) {
		if f.Note != "" {
			complaint += " Your note was: " + f.Note
		}
		b.tell(b.config.Channel, in.User.ID, complaint)
	}
}

func clickedIn(in *sdk.InteractionCallback) (channel string) {
	return cmp.Or(in.Container.ChannelID, in.Channel.ID)
}

// click returns what the reviewer must be told, if anything.
func (b *Bot) click(in *sdk.InteractionCallback, action *sdk.BlockAction) (complaint string) {
	if action == nil || action.ActionID != approveAction && action.ActionID != rejectAction && action.ActionID != dialogAction {
		return ""
	}
	if channel := clickedIn(in); channel != "" && channel != b.config.Channel {
		return "Nothing was stored: adloop takes reviews in another channel."
	}
	if action.ActionID == dialogAction {
		if err := b.openDialog(in, action.Value); err != nil {
			b.config.Log.Warn("opening a dialog in Slack failed", "cause", cause(err), "error", b.redact(err))
			return "The dialog could not be opened: " + cause(err) + ". Please try again."
		}
	} else if err := b.store(in, ad.Feedback{CandidateID: action.Value, Approved: action.ActionID == approveAction}); err != nil {
		return notStored(err)
	}
	return ""
}

func (b *Bot) openDialog(in *sdk.InteractionCallback, candidateID string) error {
	ctx, cancel := context.WithTimeout(context.Background(), triggerLife*time.Second)
	defer cancel()
	question, verdicts, err := b.config.Store.Question(ctx, candidateID)
	if err != nil {
		return fromStore(err)
	}
	_, err = b.api.OpenViewContext(ctx, in.TriggerID, dialog(&question, verdicts, reviewerPrefix+in.User.ID))
	if errorCode(err) == "exchanged_trigger_id" { // the click has come twice, and its dialog is open
		return nil
	}
	return err
}

// store stores a verdict and puts it into effect.
func (b *Bot) store(in *sdk.InteractionCallback, f ad.Feedback) error {
	ctx := context.Background() // a verdict outlives its request, and a shutdown waits for it
	f.Reviewer = reviewerPrefix + in.User.ID
	id := interactionID(in, &f)
	f.At = time.Now()
	err := b.config.Store.ReviewOnce(ctx, id, f)
	for ad.CodeOf(err) == ad.Unavailable && time.Since(f.At) < storeFor*b.config.second {
		time.Sleep(b.config.second / 2)
		err = b.config.Store.ReviewOnce(ctx, id, f)
	}
	if err != nil {
		b.config.Log.Warn("a verdict from Slack was not stored", "candidate", f.CandidateID, "reviewer", f.Reviewer, "approved", f.Approved, "error", err)
		return err
	}
	_ = b.config.Engine.Sync(ctx) // the engine tries again by itself, and logs why it fails
	select {
	case b.verdicts <- struct{}{}:
	default:
	}
	return nil
}

// interactionID is the same for each delivery of one click or submission, and for nothing else.
func interactionID(in *sdk.InteractionCallback, f *ad.Feedback) string {
	parts := []any{in.TriggerID, in.View.ID, f}
	for _, action := range in.ActionCallback.BlockActions {
		parts = append(parts, action.ActionTs)
	}
	encoded, _ := json.Marshal(parts) // the scores are finite
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:16])
}

func notStored(err error) string {
	why := "the database failed; please try again"
	if refusal, ok := errors.AsType[*ad.Error](err); ok && refusal.Code != ad.Unavailable {
		why = refusal.Message
	}
	return "Your verdict was not stored: " + why + "."
}

// tell shows text to one reviewer alone.
func (b *Bot) tell(channel, user, text string) {
	const tries = 3
	ctx, cancel := context.WithTimeout(context.Background(), tellFor*time.Second)
	defer cancel()
	var err error
	for range tries {
		_, err = b.api.PostEphemeralContext(ctx, cmp.Or(channel, b.config.Channel), user, content(text, sdk.NewSectionBlock(plain(text, noteRoom), nil, nil)))
		if err == nil {
			return
		}
	}
	b.config.Log.Error("a reviewer could not be told of a failure", "reviewer", reviewerPrefix+user, "cause", cause(err))
}
