package slack

import (
	"context"

	sdk "github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
)

// listen takes interactions in Socket Mode. The library connects again after a disconnect or a drop,
// and gives up only when Slack refuses the token.
func (b *Bot) listen(ctx context.Context) (more bool, err error) {
	socket := socketmode.New(b.api, socketmode.OptionReadLimit(maxBody))
	ended := make(chan error)
	go func() { ended <- socket.RunContext(ctx) }()
	for {
		select {
		case err := <-ended:
			return false, err
		case event := <-socket.Events:
			b.onSocket(ctx, socket, event)
		}
	}
}

func (b *Bot) onSocket(ctx context.Context, socket *socketmode.Client, event socketmode.Event) {
	if event.Type == socketmode.EventTypeHello {
		b.report(connecting, nil)
	}
	switch data := event.Data.(type) {
	case *sdk.ConnectionErrorEvent:
		if ctx.Err() == nil {
			b.report(connecting, data.ErrorObj)
		}
	case *socketmode.ErrorBadMessage: // it is not acknowledged, so Slack shows its sender a warning
		b.config.Log.Warn("Slack sent something that adloop cannot read", "error", b.redact(data.Cause))
	case sdk.InteractionCallback:
		b.handling.Go(func() { _ = socket.AckCtx(ctx, event.Request.EnvelopeID, b.interact(&data)) }) // it fails only at a shutdown
	}
}
