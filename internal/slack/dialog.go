package slack

import (
	"math"
	"strconv"

	sdk "github.com/slack-go/slack"

	"github.com/adloop/adloop/internal/ad"
)

// The dialog's inputs are these two and ad.RubricNames. Each name is both a block id and an action id.
const (
	verdictInput = "verdict"
	noteInput    = "note"
)

const (
	dialogID = "review"
	noteRoom = 3000 // Slack's ceiling
)

var scoreNames = [len(ad.RubricNames)]string{"Brand fit", "Context fit", "Originality", "Clarity"}

// People give from 1 to topPoints points, which are stored as 0 to 1.
const topPoints = 5

func toPoints(score float64) float64 { return 1 + score*(topPoints-1) }

// dialog asks a reviewer for a verdict, scores and a note, and starts from what they said last.
func dialog(q *ad.Question, verdicts []ad.Feedback, reviewer string) sdk.ModalViewRequest {
	approve, reject := option(approveAction, "Approve"), option(rejectAction, "Reject")
	verdict := sdk.NewRadioButtonsBlockElement(verdictInput, approve, reject)
	var own ad.Feedback
	for _, f := range verdicts {
		if f.Reviewer == reviewer {
			own, verdict.InitialOption = f, map[bool]*sdk.OptionBlockObject{true: approve, false: reject}[f.Approved]
		}
	}
	blocks := append(subject(q, ""), input(verdictInput, "Verdict", verdict))
	for i, score := range own.Scores() {
		menu := sdk.NewOptionsSelectBlockElement(sdk.OptTypeStatic, plain("1 is poor, 5 is excellent", lineRoom), ad.RubricNames[i])
		for points := 1; points <= topPoints; points++ {
			menu.Options = append(menu.Options, option(strconv.Itoa(points), strconv.Itoa(points)))
		}
		if *score != nil {
			menu.InitialOption = menu.Options[int(math.Round(toPoints(**score)))-1]
		}
		blocks = append(blocks, input(ad.RubricNames[i], scoreNames[i], menu).WithOptional(true))
	}
	note := sdk.NewPlainTextInputBlockElement(nil, noteInput).WithMultiline(true).WithMaxLength(noteRoom)
	if clip(own.Note, noteRoom) == own.Note { // left empty, a longer one is kept whole
		note.InitialValue = own.Note
	}
	blocks = append(blocks, input(noteInput, "Note", note).WithOptional(true))
	return sdk.ModalViewRequest{
		Type: sdk.VTModal, CallbackID: dialogID, PrivateMetadata: q.ID, Blocks: sdk.Blocks{BlockSet: blocks},
		Title: plain("Review this ad", lineRoom), Submit: plain("Save", lineRoom), Close: plain("Cancel", lineRoom),
	}
}

func option(value, label string) *sdk.OptionBlockObject {
	return sdk.NewOptionBlockObject(value, plain(label, lineRoom), nil)
}

func input(name, label string, element sdk.BlockElement) *sdk.InputBlock {
	return sdk.NewInputBlock(name, plain(label, lineRoom), nil, element)
}

// readDialog returns what a reviewer has entered.
func readDialog(view *sdk.View) (f ad.Feedback, err error) {
	var entered map[string]map[string]sdk.BlockAction
	if view.State != nil {
		entered = view.State.Values
	}
	verdict := entered[verdictInput][verdictInput].SelectedOption.Value
	if verdict != approveAction && verdict != rejectAction { // it must never be taken for a rejection
		return f, ad.Errorf(ad.Invalid, "choose Approve or Reject")
	}
	f = ad.Feedback{CandidateID: view.PrivateMetadata, Approved: verdict == approveAction, Note: entered[noteInput][noteInput].Value}
	for i, name := range ad.RubricNames {
		if chosen := entered[name][name].SelectedOption.Value; chosen != "" {
			points, err := strconv.Atoi(chosen)
			if err != nil || points < 1 || points > topPoints {
				return f, ad.Errorf(ad.Invalid, "%s must be from 1 to %d", scoreNames[i], topPoints)
			}
			*f.Scores()[i] = new(float64(points-1) / (topPoints - 1))
		}
	}
	return f, f.Check()
}
