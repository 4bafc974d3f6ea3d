package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/lm"
	"github.com/adloop/adloop/internal/openai"
	"github.com/adloop/adloop/internal/store"
)

// An endpoint is a model and where it runs.
type endpoint struct{ url, model string }

// languageFlags name the language models. A server notes them in the database, for the commands that run beside it.
type languageFlags struct {
	writer, embedder, judge endpoint
	critic                  bool
	timeout                 time.Duration
	maxTokens               int
	tokenField              string
	set                     *pflag.FlagSet
}

// Names of settings.
const (
	languageSetting = "language models"
	embedderSetting = "embedder"
)

func (f *languageFlags) register(command *cobra.Command) {
	f.set = pflag.NewFlagSet("", pflag.ContinueOnError)
	f.set.StringVar(&f.writer.url, "llm-url", "", "the base `URL`, ending in /v1, of an OpenAI-compatible endpoint; its key is OPENAI_API_KEY")
	f.set.StringVar(&f.writer.model, "llm-model", "", "the `name` of the model that writes ads")
	f.set.StringVar(&f.embedder.url, "embed-url", "", "the base `URL` for embeddings (default --llm-url)")
	f.set.StringVar(&f.embedder.model, "embed-model", "", "the `name` of the model that embeds articles and ads (default the built-in one)")
	f.set.StringVar(&f.judge.url, "judge-url", "", "the base `URL` for the judge (default --llm-url)")
	f.set.StringVar(&f.judge.model, "judge-model", "", "the `name` of a model that may take over judging quality, if it beats the built-in one")
	f.set.BoolVar(&f.critic, "critic", false, "have the model check and repair each draft, at one more call a draft")
	f.set.DurationVar(&f.timeout, "llm-timeout", 2*time.Minute, "how long one call may take")
	f.set.IntVar(&f.maxTokens, "llm-max-tokens", 0, "the most `tokens` in one reply, hidden reasoning included (default 2000, or 16000 once a model's reasoning outgrows that)")
	f.set.StringVar(&f.tokenField, "llm-token-field", "", "the `name` under which that limit is sent: max_tokens or max_completion_tokens (default whichever is accepted)")
	f.set.VisitAll(func(flag *pflag.Flag) { flag.Annotations = map[string][]string{fromEnvironment: nil} })
	command.Flags().AddFlagSet(f.set)
}

// services checks the flags. The result has no store yet.
func (f *languageFlags) services() (*lm.Services, error) {
	s := &lm.Services{Critic: f.critic, Now: time.Now}
	if f.set == nil {
		return s, nil
	} else if f.timeout <= 0 || f.maxTokens < 0 {
		return nil, ad.Errorf(ad.Invalid, "--llm-timeout and --llm-max-tokens must be above 0")
	}
	writer, lent := f.writer, false
	for _, e := range []*endpoint{&f.embedder, &f.judge} {
		if e.url == "" && e.model != "" {
			e.url = f.writer.url
		}
		lent = lent || e.model != "" && e.url == f.writer.url
	}
	if lent && writer.model == "" {
		writer = endpoint{}
	}
	return s, cmp.Or(
		f.connect("llm", writer, func(c *openai.Client) { s.Writer = c }),
		f.connect("embed", f.embedder, func(c *openai.Client) { s.Embedder = c }),
		f.connect("judge", f.judge, func(c *openai.Client) { s.Judge = c }),
	)
}

func (f *languageFlags) connect(prefix string, e endpoint, use func(*openai.Client)) error {
	switch {
	case e == endpoint{}:
		return nil
	case e.model == "":
		return ad.Errorf(ad.Invalid, "--%s-url needs --%[1]s-model, the name of the model to ask", prefix)
	case e.url == "":
		return ad.Errorf(ad.Invalid, "--%s-model needs --%[1]s-url, such as https://api.openai.com/v1", prefix)
	}
	keyName := ownKeyName(prefix)
	if os.Getenv(keyName) == "" && openai.SharesKey(e.url, f.withoutOwnKey()) {
		keyName = openai.SharedKeyName
	}
	client, err := openai.New(openai.Config{
		URL: e.url, Model: e.model, Key: strings.TrimSpace(os.Getenv(keyName)), KeyName: keyName,
		Timeout: f.timeout, MaxTokens: f.maxTokens, TokenField: f.tokenField,
	})
	if err != nil {
		return ad.Errorf(ad.Invalid, "--%s-url and its settings: %v", prefix, err)
	}
	use(client)
	return nil
}

func ownKeyName(prefix string) string { return "ADLOOP_" + strings.ToUpper(prefix) + "_KEY" }

// withoutOwnKey returns the URLs of the models that have no key of their own, the writer's first.
func (f *languageFlags) withoutOwnKey() (urls []string) {
	for i, e := range []endpoint{f.writer, f.embedder, f.judge} {
		if e.model != "" && os.Getenv(ownKeyName([]string{"llm", "embed", "judge"}[i])) == "" {
			urls = append(urls, e.url)
		}
	}
	return urls
}

// remember notes the flags, which hold no secret.
func (f *languageFlags) remember(ctx context.Context, db *store.Store, s *lm.Services) error {
	values := map[string]string{}
	if f.set != nil {
		f.set.VisitAll(func(flag *pflag.Flag) { values[flag.Name] = flag.Value.String() })
	}
	encoded, err := json.Marshal(values)
	return errors.Join(err, db.SetSetting(ctx, languageSetting, string(encoded)), db.SetSetting(ctx, embedderSetting, s.EmbedderName()))
}

// forCommand returns the models that the flags name, and for the rest those that a server last ran with.
func (f *languageFlags) forCommand(ctx context.Context, db *store.Store) (*lm.Services, error) {
	stored, err := db.Setting(ctx, languageSetting)
	var values map[string]string
	if stored != "" {
		err = json.Unmarshal([]byte(stored), &values)
	}
	f.set.VisitAll(func(flag *pflag.Flag) {
		if value, ok := values[flag.Name]; ok && !flag.Changed {
			err = cmp.Or(err, flag.Value.Set(value))
		}
	})
	if err != nil {
		return nil, err
	}
	for prefix, e := range map[string]*endpoint{"llm": &f.writer, "embed": &f.embedder, "judge": &f.judge} {
		if e.model == "" && f.set.Changed(prefix+"-model") && !f.set.Changed(prefix+"-url") { // an empty name turns the server's model off
			e.url = ""
		}
	}
	s, err := f.services()
	if err == nil {
		s.Store = db
	}
	return s, err
}
