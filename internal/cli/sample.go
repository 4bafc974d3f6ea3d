package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/sample"
	"github.com/adloop/adloop/internal/table"
)

func (a *app) sampleCommand() *cobra.Command {
	var out string
	command := &cobra.Command{
		Use: "sample KIND...", Short: "Write made-up files to try the other commands on", Args: arguments(1, len(sample.Kinds)),
		Long: "Write made-up files to try the other commands on, each as KIND.csv. The kinds are:\n",
		RunE: func(_ *cobra.Command, names []string) error { return a.writeSamples(names, out) },
	}
	for _, kind := range sample.Kinds {
		command.Long += fmt.Sprintf("\n  %-10s %s", kind.Name, kind.About)
	}
	command.Flags().StringVar(&out, "out", "", "write the one KIND to this `file`: CSV, or by its name JSON Lines, Parquet or gzip")
	return command
}

func sampleNames() (names []string) {
	for _, kind := range sample.Kinds {
		names = append(names, kind.Name)
	}
	return names
}

type sampleFile struct {
	File string `json:"file"`
	Rows int    `json:"rows"`
	kind sample.Kind
}

func (a *app) writeSamples(names []string, out string) error {
	if out != "" && len(names) > 1 {
		return ad.Errorf(ad.Invalid, "--out names one file, so it takes one KIND")
	}
	var files []sampleFile
	for _, name := range names {
		i := slices.Index(sampleNames(), strings.TrimSuffix(strings.ToLower(name), ".csv"))
		if i < 0 {
			return ad.Errorf(ad.Invalid, "there is no sample %.80q; choose from %s", name, strings.Join(sampleNames(), ", "))
		}
		f := sampleFile{File: cmp.Or(out, sample.Kinds[i].Name+".csv"), kind: sample.Kinds[i]}
		if err := a.checkOutput("--out", f.File); err != nil {
			return err
		}
		files = append(files, f)
	}
	return a.saveSamples(files)
}

// saveSamples writes none of the files if one exists, since it may hold real data.
func (a *app) saveSamples(files []sampleFile) error {
	for _, f := range files {
		if info, err := os.Stat(f.File); err == nil && info.Mode().IsRegular() {
			return ad.Errorf(ad.Conflict, "%s exists and is left as it is; use it, remove it, or name another file with --out", f.File)
		}
	}
	for i, f := range files {
		err := a.writeTable(f.File, "", f.kind.Headings(), func(w *table.Writer) error {
			files[i].Rows = f.kind.Fill(w, a.seed)
			return nil
		})
		if err != nil || isStdout(f.File) {
			return err
		}
	}
	return a.print(map[string]any{"files": files}, func(s sheet) {
		s.row("FILE", "MADE-UP ROWS", "TRY")
		for _, f := range files {
			s.row(f.File, f.Rows, "adloop "+strings.Replace(f.kind.Try, "FILE", f.File, 1))
		}
	})
}
