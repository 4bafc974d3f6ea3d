package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/bandit"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/table"
)

const flatPrior = "1,1"

type recommendFlags struct {
	tableFlags
	segments, summary string
	prior             string
	user, users       string
	campaign          string
	out, report       string
}

func (a *app) recommendCommand() *cobra.Command {
	var f recommendFlags
	command := &cobra.Command{
		Use: "recommend --segments FILE --summary FILE", Short: "Find the best ad for each segment of users, from past displays and clicks",
		Long: `Find the best ad for each segment of users, from past displays and clicks.

Each segment and ad gets a Beta posterior of its click rate, with its mean, its 95% interval and the
probability that it is the segment's best. A user's ad is drawn with those probabilities, which is
Thompson sampling. The files may have a header or not.`,
		Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			for _, name := range []string{"segments", "summary", "user", "users", "campaign"} {
				if flag := command.Flag(name); flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
					return ad.Errorf(ad.Invalid, "--%s is empty", name)
				}
			}
			return a.recommend(command.Context(), &f)
		},
	}
	f.register(command)
	flags := command.Flags()
	flags.StringVar(&f.segments, "segments", "", "a `file` with the columns user and segment")
	flags.StringVar(&f.summary, "summary", "", "a `file` with the columns user, ad, displays and clicks")
	flags.StringVar(&f.prior, "prior", flatPrior, "the Beta prior as `A,B`, or empirical to let thin segments borrow from the rest")
	flags.StringVar(&f.user, "user", "", "draw an ad for the user with this `id`")
	flags.StringVar(&f.users, "users", "", "draw an ad for each row of this `file`, which has the column user")
	flags.StringVar(&f.campaign, "campaign", "", "load the counts as the starting point of the campaign with this `id`")
	flags.StringVar(&f.out, "out", "", "write the posteriors, or with --users their ads, to this `file`")
	flags.StringVar(&f.report, "report", "", "write a page with charts to this HTML `file`")
	_ = cmp.Or(command.MarkFlagRequired("segments"), command.MarkFlagRequired("summary")) // both exist
	return withDB(command)
}

func (a *app) checkRecommendFlags(f *recommendFlags) error {
	inputs := []string{f.segments, f.summary, f.users}
	switch piped := slices.Index(inputs, "-"); {
	case piped >= 0 && slices.Contains(inputs[piped+1:], "-"):
		return ad.Errorf(ad.Invalid, "only one of --segments, --summary and --users can be standard input")
	case f.user != "" && f.users != "":
		return ad.Errorf(ad.Invalid, "give --user or --users, not both")
	case f.report == "-":
		return ad.Errorf(ad.Invalid, "--report needs the name of a file")
	case f.report != "" && filepath.Clean(f.report) == filepath.Clean(f.out):
		return ad.Errorf(ad.Invalid, "--out and --report name the same file")
	}
	return cmp.Or(a.checkOutput("--out", f.out, inputs...), a.checkOutput("--report", f.report, inputs...))
}

func (a *app) recommend(ctx context.Context, f *recommendFlags) error {
	priors, err := parsePrior(f.prior)
	if err = cmp.Or(err, a.checkRecommendFlags(f)); err != nil {
		return err
	}
	campaign, err := a.campaignToStart(ctx, f.campaign)
	if err != nil {
		return err
	}
	u, err := a.readAudience(ctx, f)
	if err != nil {
		return err
	}
	if err := u.checkFor(campaign, f); err != nil {
		return err
	}
	result := a.newRecommendation(ctx, u, priors)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if untried := result.untriedWinners(); untried > 0 && f.prior == flatPrior {
		a.warn("In %s, the best ad has no displays and wins on the prior 1,1, which expects a click rate of 50%%. Consider --prior empirical.", count(untried, "segment"))
	}
	if result.Prior = f.prior; f.user != "" {
		user := string(table.PlainID([]byte(strings.TrimSpace(f.user))))
		result.drawnAd = new(result.draw(user, u.members.find(slotOf([]byte(user)))))
	} else if f.users != "" {
		err = a.readUsers(ctx, f, u, result)
	}
	if err == nil && f.report != "" {
		err = writeFile(f.report, result.writePage)
	}
	if err == nil && campaign != nil {
		result.Campaign, err = a.loadHistory(ctx, campaign, u)
	}
	if err != nil {
		return err
	}
	return a.printRecommendation(result, f)
}

// A priorRule gives a prior to each count of a table of segments by ads.
type priorRule func(table [][]bandit.Count) [][]bandit.Prior

func parsePrior(text string) (priorRule, error) {
	if strings.EqualFold(text, "empirical") {
		return bandit.EmpiricalPriors, nil
	}
	const least, most = 0.01, 1e12
	var shape [2]float64
	first, second, _ := strings.Cut(text, ",")
	for i, number := range []string{first, second} {
		var err error
		if shape[i], err = strconv.ParseFloat(strings.TrimSpace(number), 64); err != nil || !(shape[i] >= least && shape[i] <= most) {
			return nil, ad.Errorf(ad.Invalid, "--prior must be empirical, or two numbers from %g to %g such as 1,99; not %q", least, most, text)
		}
	}
	return func(table [][]bandit.Count) [][]bandit.Prior {
		row := slices.Repeat([]bandit.Prior{{Alpha: shape[0], Beta: shape[1]}}, len(table[0]))
		return slices.Repeat([][]bandit.Prior{row}, len(table))
	}, nil
}
