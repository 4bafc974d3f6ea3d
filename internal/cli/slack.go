package cli

import (
	"context"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/slack"
	"github.com/adloop/adloop/internal/web"
)

type slackFlags struct{ channel, url string }

func (f *slackFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.channel, "slack-channel", "", "review in the Slack channel with this `id`; needs SLACK_BOT_TOKEN, and SLACK_APP_TOKEN or SLACK_SIGNING_SECRET")
	flags.StringVar(&f.url, "slack-url", slack.DefaultURL, "the base `URL` of Slack's Web API")
}

// config takes the secrets from the environment alone, since others can read a command line.
func (f *slackFlags) config() slack.Config {
	secret := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	return slack.Config{
		URL: f.url, Channel: f.channel,
		BotToken: secret("SLACK_BOT_TOKEN"), SigningSecret: secret("SLACK_SIGNING_SECRET"), AppToken: secret("SLACK_APP_TOKEN"),
	}
}

var slackChannelID = regexp.MustCompile(`^[CG][A-Z0-9]+$`)

// check refuses settings that cannot work, before the server starts. It quotes none, since a secret may be in the wrong place.
func (f *slackFlags) check() error {
	c := f.config()
	base, err := url.Parse(c.URL)
	var problem string
	switch {
	case c.Channel == "" && c.URL == slack.DefaultURL:
		return nil
	case c.Channel == "":
		problem = "--slack-url needs --slack-channel"
	case !slackChannelID.MatchString(c.Channel):
		problem = "--slack-channel takes a channel's id, such as C0123456789, and not its name; Slack shows the id at the foot of the channel's details"
	case err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" || strings.ContainsAny(c.URL, "?#@ "):
		problem = "--slack-url is not a URL such as " + slack.DefaultURL
	case c.BotToken == "":
		problem = "--slack-channel needs the app's bot token (xoxb-…) in SLACK_BOT_TOKEN"
	case c.SigningSecret == "" && c.AppToken == "":
		problem = "--slack-channel needs a way for clicks to reach adloop: set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET for signed requests"
	case strings.HasPrefix(c.BotToken, "xapp-") || strings.HasPrefix(c.AppToken, "xoxb-"):
		problem = "the bot token (xoxb-…) belongs in SLACK_BOT_TOKEN, and the app-level token (xapp-…) in SLACK_APP_TOKEN"
	case strings.HasPrefix(c.BotToken, "xoxe"):
		problem = "SLACK_BOT_TOKEN is a rotating token, which lasts 12 hours and which adloop does not renew; use an app without token rotation"
	default:
		return nil
	}
	return ad.Errorf(ad.Invalid, "%s", problem)
}

// connect gives config, which has its engine, store and log, the handler of Slack's requests.
// It returns the work to run until the context ends, or nil if Slack is not set up.
func (f *slackFlags) connect(config *web.Config) func(context.Context) {
	if f.channel == "" {
		return nil
	}
	c := f.config()
	c.Store, c.Engine, c.Log = config.Store, config.Engine, config.Log
	bot := slack.New(c)
	if config.SlackProblem = bot.Problem; c.SigningSecret != "" {
		config.Slack = bot
	}
	return bot.Run
}
