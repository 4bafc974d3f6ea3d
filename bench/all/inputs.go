package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/adloop/adloop/bench/internal/sitedata"
	"github.com/adloop/adloop/internal/store"
)

// The usual sizes.
const (
	logRows    = 500_000
	users      = 100_000
	clickRows  = 200_000
	journeys   = 30_000
	paths      = 100_000
	articles   = 2000
	abTests    = 50
	labels     = 1500
	touches    = 50_000
	examples   = 200_000
	decisions  = 100_000
	campaigns  = 50
	anchors    = 20
	readers    = 20_000
	adsPerUser = 10
)

// A maker writes the input of that name in the trial's folder or, for Postgres, in {+empty.pg}.
type maker func(t *trial, name string) error

func inputs() map[string]maker {
	return map[string]maker{
		"log.csv":         rows(logRows, "action,reward,propensity,target_propensity,predicted_reward,target_predicted_reward", logRow),
		"log.csv.gz":      converted("log.csv"),
		"log.parquet":     converted("log.csv"),
		"log.jsonl":       converted("log.csv"),
		"segments.csv":    rows(users, "user,segment", segmentRow),
		"summary.csv":     rows(users, "user,ad,displays,clicks", summaryRows),
		"summary.parquet": converted("summary.csv"),
		"tests.csv":       rows(abTests, "test_id,headline,impressions,clicks", testRows),

		"clicks.csv":     commands(fmt.Sprintf("synth -rows {%d} -seed {seed} >clicks.csv", clickRows)),
		"clicks.csv.gz":  converted("clicks.csv"),
		"clicks.parquet": converted("clicks.csv"),
		"clicks.peers":   commands("ctr_peers.py convert {clicks.csv} clicks.peers"),
		"logistic.bin":   commands("adloop ctr train {clicks.csv} --out logistic.bin"),
		"fm.bin":         commands("adloop ctr train {clicks.csv} --model fm --out fm.bin"),
		"c45.bin":        commands("adloop ctr train {clicks.csv} --model c45 --out c45.bin"),
		"examples.csv":   rows(examples, "label,a,b,c,d,e,f,g,h", exampleRow),

		"journeys.csv": writeJourneys,
		"paths.csv":    rows(paths, "path,total_conversions,total_null", pathRow),
		"touches.csv":  rows(touches, "user_id,time,channel,conversion", touchRow),

		"articles.csv":         rows(articles, "url,title,text,unsafe", articleRow),
		"articles.pickle":      commands("text_peers.py train {articles.csv} unsafe articles.pickle"),
		"article.html":         writePage,
		"guides.csv":           rows(articles, "url,title,text", guideRow),
		"labels.csv":           rows(labels, "text,approved,brand,article,note", labelRow),
		"campaigns.csv":        rows(campaigns, "id,brand,destination,text,cta", campaignRows),
		"shoes.csv":            fixed("id,brand,destination,text,cta\nshoes,Northwind,https://example.com/," + shoesAnchor + ",Shop now\n"),
		"safety_model_v0.bin":  commands("adloop models export safety --db {site.db}"),
		"dspy_program_v0.json": commands("adloop models export prompts --db {site.db}"),

		"site.db":           buildSite,
		"changed.db":        copied("site.db"), // for the short commands that change it
		"learned.db":        copied("site.db", "adloop learn --db learned.db"),
		"touched.db":        copied("site.db", "adloop import touches {touches.csv} --db touched.db"),
		"site.backup":       commands("adloop backup site.backup --db {site.db}"),
		"site.sql":          commands("sqlite3 {site.db} .dump >site.sql"),
		"decisions.csv":     commands("adloop export decisions --with user_id --out decisions.csv --db {site.db}"),
		"decisions.csv.gz":  converted("decisions.csv"),
		"decisions.parquet": commands("adloop export decisions --with user_id --out decisions.parquet --db {site.db}"),
		"decisions.sqlite":  inSQLite("decisions.csv"),
		"labels.sqlite":     inSQLite("labels.csv"),
		"touches.sqlite":    inSQLite("touches.csv"),
		"articles.db":       commands("adloop import articles {articles.csv} --db articles.db"),
		"labels.db": commands("adloop import campaigns {shoes.csv} --db labels.db", "adloop import articles {guides.csv} --db labels.db",
			"adloop import labels {labels.csv} --db labels.db"),
		"quality.db": copied("labels.db", "adloop learn quality --db quality.db"),

		"site.pg": commands("adloop restore {site.backup} --db {+empty.pg}", "vacuumdb -q --analyze {+empty.pg}"),
		// A search builds the vector index, which a server would otherwise do while it is timed.
		"learned.pg": commands("adloop backup b --db {learned.db}", "adloop restore b --db {+empty.pg}",
			"adloop similar --db {+empty.pg} --article "+sitedata.ArticleURL(0), "vacuumdb -q --analyze {+empty.pg}"),
		"site.dump": commands("pg_dump -Fc -Z zstd:1 -f site.dump {site.pg}"),
	}
}

// commands runs lines in turn. What one that ends in " >FILE" prints goes to that file.
func commands(lines ...string) maker {
	return func(t *trial, _ string) error {
		for _, line := range lines {
			line, file, redirected := strings.Cut(line, " >")
			o, err := t.do(line)
			if err == nil && redirected {
				err = os.WriteFile(filepath.Join(t.dir, file), o.printed, 0o644)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

func fixed(content string) maker {
	return func(t *trial, name string) error {
		return os.WriteFile(filepath.Join(t.dir, name), []byte(content), 0o644)
	}
}

// converted has DuckDB write a table in the format of the new name.
func converted(source string) maker {
	return func(t *trial, name string) error {
		return commands("table_peers.py convert {"+source+"} "+name)(t, name)
	}
}

func copied(source string, then ...string) maker {
	return func(t *trial, name string) error {
		return commands(append([]string{"cp {" + source + "} " + name}, then...)...)(t, name)
	}
}

// inSQLite makes the table t of a CSV file, for the sqlite3 shell to work on.
func inSQLite(source string) maker {
	return func(t *trial, name string) error {
		_, err := t.do("sqlite3 "+name, ".import --csv '{"+source+"}' t")
		return err
	}
}

func (w *world) site() sitedata.Config {
	return sitedata.Config{
		Seed: w.seed, Decisions: w.size.of(decisions), Campaigns: w.size.of(campaigns), Articles: w.size.of(articles),
		Readers: w.size.of(readers), Anchors: anchors, Days: 28, ClickRate: 0.02,
	}
}

func buildSite(t *trial, name string) error {
	db, err := store.Open(t.ctx, filepath.Join(t.dir, name), store.Options{Create: true, Throwaway: true})
	if err != nil {
		return err
	}
	return errors.Join(sitedata.Fill(t.ctx, db, t.site()), db.Close())
}
