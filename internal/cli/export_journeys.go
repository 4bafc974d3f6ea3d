package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
)

// A journeyRow is one touch, or stands for a journey that has none.
type journeyRow struct {
	*attribution.Journey
	id, channel string
	time        int64
}

var exportedJourneyColumns = []exportColumn[journeyRow]{
	textColumn("journey_id", func(r journeyRow) string { return r.id }),
	{table.Heading{Name: "time", Kind: table.Timestamp}, func(w *table.Writer, r journeyRow) { w.Time(time.UnixMicro(r.time)) }},
	textColumn("channel", func(r journeyRow) string { return r.channel }),
	flagColumn("converted", func(r journeyRow) bool { return r.Conversions > 0 }),
	numberColumn("value", func(r journeyRow) float64 { return r.Value }),
}

func (a *app) exportJourneysCommand(f *exportFlags) *cobra.Command {
	var stored storedJourneyFlags
	command := &cobra.Command{
		Use: "journeys", Short: "Write users' journeys, one touch to a row, as attribute reads them", Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			paceCollector(struct{}{})
			return export(command.Context(), a, f, exportedJourneyColumns, func(db *store.Store, visit func(journeyRow) error) error {
				source, err := stored.read(command.Context(), a, db)
				if err != nil {
					return err
				}
				for _, note := range source.notes {
					a.warn("%s", note)
				}
				return visitJourneys(source, visit)
			})
		},
	}
	stored.register(command.Flags())
	return command
}

func visitJourneys(source journeySource, visit func(journeyRow) error) error {
	journeys, err := source.builder.Build(attribution.Options{})
	if err != nil {
		return err
	}
	for _, j := range journeys.All() {
		row := journeyRow{Journey: j, id: source.journeyID(j), time: j.End}
		for i := range max(len(j.Touches), 1) {
			if i < len(j.Touches) {
				row.channel, row.time = journeys.Channels[j.Touches[i].Channel], j.Touches[i].Time
			}
			if err := visit(row); err != nil {
				return err
			}
		}
	}
	return nil
}
