package cli

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/internal/ad"
)

const allModels = "all"

type attributeFlags struct {
	tableFlags
	model    string
	models   []attributionModel // the whole table
	controls []string           // nil unless the flag is given
	window   days

	spend, load           string // files to read
	credits, report, save string // files to write

	simulate string
	journeys int

	// stored, if set, reads the journeys when no FILE is named.
	stored journeyReader
	given  func(flag string) bool
}

// A journeyReader reads journeys. Controls names the columns to use, and is nil to offer them all.
type journeyReader func(ctx context.Context, controls []string) (journeySource, error)

func (a *app) attributeCommand() *cobra.Command {
	var f attributeFlags
	command := &cobra.Command{
		Use: "attribute [FILE]", Short: "Divide conversions among the channels that led to them", Args: arguments(0, 1),
		Long: "Divide conversions and their value among the channels that led to them.\n\n" +
			"FILE has one of three layouts:\n" +
			"  journeys   journey_id, time, channel, converted, and optionally value and end_time\n" +
			"  event log  user_id, time, channel, conversion, and optionally value\n" +
			"  paths      path, total_conversions, and optionally total_conversion_value and total_null\n\n" +
			"Other columns that stay the same within a journey become controls.",
		RunE: func(command *cobra.Command, args []string) error { return a.attribute(command.Context(), args, &f) },
	}
	f.register(command)
	f.registerDates(command)
	flags := command.Flags()
	f.models, f.given = a.attributionModels(flags), flags.Changed
	flags.StringVar(&f.model, "model", f.models[0].name, strings.Join(modelNames(f.models), ", ")+", or all to compare them")
	flags.StringSliceVar(&f.controls, "controls", nil, "use only these `columns` as controls; --controls= uses none")
	flags.Var(&f.window, "window", "leave out touches that came longer than this before the conversion, such as 30d")
	flags.StringVar(&f.spend, "spend", "", "add cost and return from this `file`, with the columns channel and spend")
	flags.StringVar(&f.credits, "credits", "", "write each touch's credit to this `file`")
	flags.StringVar(&f.report, "report", "", "write a page with charts to this HTML `file`")
	flags.StringVar(&f.save, "save", "", "write the model to this `file`")
	flags.StringVar(&f.load, "load", "", "apply the model in this `file`, and fit none")
	flags.StringVar(&f.simulate, "simulate", "", "show each model's error on a `simulation`: "+strings.Join(attribution.Scenarios, ", "))
	flags.IntVar(&f.journeys, "journeys", 100_000, "the number of journeys to simulate")
	return a.withStoredJourneys(command, &f)
}

func modelNames(models []attributionModel) (names []string) {
	for _, m := range models {
		names = append(names, m.name)
	}
	return names
}

// days is a flag's length of time, written 30, 30d or 36h.
type days float64

var _ pflag.Value = new(days)

func (d *days) Type() string   { return "days" }
func (d *days) String() string { return strconv.FormatFloat(float64(*d), 'g', -1, 64) }

func (d *days) Set(text string) error {
	const century = 36_500
	length, err := strconv.ParseFloat(strings.TrimSuffix(text, "d"), 64)
	if duration, durationErr := time.ParseDuration(text); durationErr == nil {
		length, err = duration.Hours()/24, nil
	}
	if *d = days(length); err != nil || !(length*attribution.Day >= 1 && length <= century) {
		return errors.New("write a time above 0, such as 30d or 36h")
	}
	return nil
}

func (d days) duration() time.Duration { return time.Duration(float64(d) * float64(24*time.Hour)) }

// chosen returns the models that --model names.
func (f *attributeFlags) chosen() ([]attributionModel, error) {
	if f.model = strings.ReplaceAll(strings.ToLower(f.model), "_", "-"); f.simulate != "" && !f.given("model") && f.load == "" {
		f.model = allModels
	}
	var chosen []attributionModel
	for _, m := range f.models {
		if f.model == m.name || f.model == allModels {
			chosen = append(chosen, m)
		}
	}
	if chosen == nil {
		return nil, ad.Errorf(ad.Invalid, "--model must be one of %s or all, not %q", strings.Join(modelNames(f.models), ", "), f.model)
	}
	for _, m := range f.models {
		if i := slices.IndexFunc(m.flags, f.given); i >= 0 && f.model != m.name && f.model != allModels {
			return nil, ad.Errorf(ad.Invalid, "--%s is for --model %s", m.flags[i], m.name)
		} else if m.check != nil {
			if err := m.check(); err != nil {
				return nil, err
			}
		}
	}
	return chosen, nil
}

func (f *attributeFlags) check(args []string) error {
	const fewestJourneys, mostJourneys = 100, 10_000_000
	conflict := func(flag string, others ...string) error {
		if i := slices.IndexFunc(others, f.given); i >= 0 && f.given(flag) {
			return ad.Errorf(ad.Invalid, "--%s does not go with --%s", others[i], flag)
		}
		return nil
	}
	switch {
	case f.simulate != "" && !slices.Contains(attribution.Scenarios, f.simulate):
		return ad.Errorf(ad.Invalid, "--simulate must be one of %s, not %q", strings.Join(attribution.Scenarios, ", "), f.simulate)
	case f.simulate != "" && len(args) > 0:
		return ad.Errorf(ad.Invalid, "--simulate makes its own journeys, and reads no FILE")
	case f.simulate == "" && f.given("journeys"):
		return ad.Errorf(ad.Invalid, "--journeys is for --simulate")
	case f.journeys < fewestJourneys || f.journeys > mostJourneys:
		return ad.Errorf(ad.Invalid, "--journeys must be from %d to %d, not %d", fewestJourneys, mostJourneys, f.journeys)
	case f.simulate == "" && len(args) == 0 && f.stored == nil:
		return ad.Errorf(ad.Invalid, "name a FILE of journeys, or try --simulate long")
	case f.model == allModels && (f.credits != "" || f.save != ""):
		return ad.Errorf(ad.Invalid, "--credits and --save need one model; name it with --model")
	case f.report == "-" || f.save == "-":
		return ad.Errorf(ad.Invalid, "--report and --save need the name of a file")
	case f.spend == "-" && slices.Contains(args, "-"):
		return ad.Errorf(ad.Invalid, "only one of FILE and --spend can be standard input")
	}
	written := slices.DeleteFunc([]string{filepath.Clean(f.credits), filepath.Clean(f.report), filepath.Clean(f.save)}, func(path string) bool { return path == "." })
	if slices.Sort(written); len(slices.Compact(written)) < len(written) {
		return ad.Errorf(ad.Invalid, "--credits, --report and --save need files of their own")
	}
	return cmp.Or(conflict("load", "model", "controls", "save"), conflict("simulate", "load", "controls", "window", "column", "date-order"))
}

func (a *app) attribute(ctx context.Context, args []string, f *attributeFlags) error {
	models, err := f.chosen()
	inputs := append([]string{f.spend, f.load}, args...)
	if err = cmp.Or(err, f.check(args), a.checkOutput("--credits", f.credits, inputs...),
		a.checkOutput("--report", f.report, inputs...), a.checkOutput("--save", f.save, inputs...)); err != nil {
		return err
	}
	paceCollector(struct{}{})
	run := &attributeRun{app: a, flags: f, models: models}
	if f.spend != "" {
		if run.spend, err = readSpend(ctx, f.spend, &f.tableFlags); err != nil {
			return err
		}
	}
	if f.load != "" {
		if err = run.loadModel(ctx); err != nil {
			return err
		}
	}
	switch {
	case f.simulate != "":
		err = run.simulate()
	case len(args) == 1:
		err = run.read(ctx, func(ctx context.Context, controls []string) (journeySource, error) {
			return a.readJourneys(ctx, args[0], &f.tableFlags, controls)
		})
	default:
		err = run.read(ctx, f.stored)
	}
	if err != nil {
		return err
	}
	if err = run.attribute(ctx); err != nil {
		return err
	}
	return run.write(ctx)
}
