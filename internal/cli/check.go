package cli

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/store"
)

// A checkResult lists the differences that are left after any repair.
type checkResult struct {
	OK bool `json:"ok"`
	store.Checked
	Repaired []store.Difference `json:"repaired,omitempty"`
}

func (a *app) checkCommand() *cobra.Command {
	var repair bool
	command := &cobra.Command{
		Use: "check", Short: "Rebuild every sum from the log and the archives, and compare", Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			return a.reading(ctx, func(db *store.Store) (err error) {
				var r checkResult
				check := db.Check
				if repair {
					check = db.Repair
				}
				progress, finish := a.progress("checking")
				if r.Checked, err = check(ctx, progress); err == nil && repair && len(r.Differences) > 0 {
					r.Repaired = r.Differences
					r.Checked, err = db.Check(ctx, progress)
				}
				if finish(); err != nil {
					return err
				}
				return a.printCheck(r)
			})
		},
	}
	command.Flags().BoolVar(&repair, "repair", false, "make the sums what the log says, and check again")
	return withDB(command)
}

func (a *app) printCheck(r checkResult) error {
	r.OK = len(r.Differences)+len(r.Faults) == 0
	err := a.print(r, func(s sheet) {
		if len(r.Repaired) > 0 {
			listDifferences(s, r.Repaired)
			s.line("Repaired %s.", count(len(r.Repaired), "figure"))
		}
		listDifferences(s, r.Differences)
		for _, fault := range r.Faults {
			s.line("The log has %s.", fault)
		}
		if r.OK {
			s.line("Every sum equals the log: %s and %s, with %s.", count(r.Decisions, "decision"), count(r.Events, "event"), count(r.Archives, "archive"))
		}
	})
	switch {
	case err != nil || r.OK:
		return err
	case len(r.Differences) > 0:
		return fmt.Errorf("the sums differ from the log in %s; adloop check --repair makes them what it says", count(len(r.Differences), "figure"))
	}
	return fmt.Errorf("the log has %s, which only a backup can mend", count(len(r.Faults), "fault"))
}

func listDifferences(s sheet, differences []store.Difference) {
	if len(differences) > 0 {
		s.row("SUM", "ROW", "FIGURE", "STORED", "REBUILT")
	}
	for _, d := range differences {
		s.row(d.Sum, d.Row, d.Figure, strconv.FormatFloat(d.Stored, 'f', -1, 64), strconv.FormatFloat(d.Rebuilt, 'f', -1, 64))
	}
}
