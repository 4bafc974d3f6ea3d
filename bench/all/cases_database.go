package main

import (
	"fmt"

	"github.com/adloop/adloop/bench/internal/sitedata"
)

var (
	theLog    = amount(decisions, "decisions")
	theLabels = amount(labels, "labels")

	// summing is the least that a tool without running totals needs to report on the log or to check it.
	summing = floor("`sqlite3`, one GROUP BY", command("sqlite3 {decisions.sqlite}",
		"SELECT sum(n) FROM (SELECT count(*) AS n, sum(impression), sum(click) FROM t GROUP BY campaign_id, candidate_id, segment)"), counts("", decisions))
)

// inserting loads a file into one table with one index, and checks nothing.
func inserting(file, key string, count int) peer {
	return floor("`sqlite3 .import`", command("sqlite3 new.db", ".import --csv '{"+file+"}' t", "CREATE INDEX i ON t ("+key+")", "SELECT count(*) FROM t"), counts("", count))
}

// selecting writes out a table that is already joined.
func selecting(database string, count int) peer {
	return floor("`sqlite3`, one flat table", command("sqlite3 -csv {"+database+"}", ".output out", "SELECT * FROM t"), writesLines("out", count))
}

func importing() []*benchmark {
	load := func(name, kind, file string, count int, p peer) *benchmark {
		return timed("import "+kind+name, amount(count, "rows"), adloop("import "+kind+" {"+file+"} --db new.db"), counts("imported", count)).beside(p)
	}
	insertingDecisions := inserting("decisions.csv", "request_id", decisions)
	return []*benchmark{
		load("", "decisions", "decisions.csv", decisions, insertingDecisions),
		load(", gzip", "decisions", "decisions.csv.gz", decisions, insertingDecisions).atUsualSize(),
		load(", Parquet", "decisions", "decisions.parquet", decisions, insertingDecisions).atUsualSize(),
		load("", "articles", "articles.csv", articles, inserting("articles.csv", "url", articles)),
		load("", "labels", "labels.csv", labels, inserting("labels.csv", "text", labels)),
		load("", "segments", "segments.csv", users, inserting("segments.csv", "user", users)),
		load("", "touches", "touches.csv", touches, inserting("touches.csv", "user_id", touches)),
		load("", "campaigns", "campaigns.csv", campaigns, inserting("campaigns.csv", "id", campaigns*anchors)),
	}
}

func exporting() []*benchmark {
	log := func(name, file string, p peer) *benchmark {
		return timed("export decisions"+name, theLog, adloop("export decisions --db {site.db} --out "+file), counts("rows", decisions), writesBytes(file, 10*decisions)).beside(p)
	}
	converting := func(name, file string) peer {
		return floor("DuckDB, CSV to "+name, command("table_peers.py convert {decisions.csv} "+file), counts("rows", decisions))
	}
	labelsOut := selecting("labels.sqlite", labels)
	return []*benchmark{
		log("", "out.csv", selecting("decisions.sqlite", decisions)),
		log(", gzip", "out.csv.gz", converting("gzip", "out.csv.gz")),
		log(", Parquet", "out.parquet", converting("Parquet", "out.parquet")),
		timed("export journeys", theLog, adloop("export journeys --brand= --db {touched.db} --out out.csv"), exceeds("rows", decisions)).beside(selecting("decisions.sqlite", decisions)),
		timed("export labels", theLabels, adloop("export labels --db {labels.db} --out out.csv"), writesLines("out.csv", labels)).beside(labelsOut),
		timed("export finetune", theLabels, adloop("export finetune --db {labels.db} --out out.jsonl"), exceeds("rows", labels/2)).beside(labelsOut),
		timed("export preferences", theLabels, adloop("export preferences --db {labels.db} --out out.jsonl"), exceeds("rows", labels/50)).beside(labelsOut),
	}
}

func analysing() []*benchmark {
	return []*benchmark{
		timed("report", theLog, adloop("report --db {site.db}"), counts("decisions", decisions)).beside(summing),
		timed("evaluate --db", theLog, adloop("evaluate --policy epsilon-greedy:0.1 --db {site.db}"), exceeds("rows", decisions/2)).beside(summing),
		timed("ctr train --db", theLog, adloop("ctr train --db {site.db}"), exceeds("rows", decisions/2)).beside(learningClicks),
		timed("attribute --db", theLog, adloop("attribute --brand= --channels campaign --db {touched.db}"), exceeds("touches", decisions)).beside(summing),
		timed("similar", amount(campaigns*anchors, "anchors"), adloop("similar --db {site.db} --article "+sitedata.ArticleURL(0)), between("candidates", 10, 10)).beside(oneQuery),
	}
}

var learningClicks = rival("pandas and scikit-learn", command("linear_peers.py clicks {decisions.csv}"), between("log_loss", 0.01, 0.3))

func learning() []*benchmark {
	const model, sample = " --llm-url {model-url} --llm-model scripted", 100
	classifying := func(file, label string) peer {
		return rival("scikit-learn", command("text_peers.py train {"+file+"} "+label+" model"), atLeast("auc", 0.8))
	}
	calling := floor("as many bare calls", command("bare call {model-url}/chat/completions {model-calls}"), atLeast("", 50))
	countingCalls := func(run runner) runner {
		return func(t *trial) (outcome, error) { t.modelCalls.Store(0); return run(t) }
	}
	return []*benchmark{
		timed("learn safety", amount(articles, "articles"), adloop("learn safety --db {+articles.db}"), atLeast("runs.0.metrics.auc", 0.8)).beside(classifying("articles.csv", "unsafe")),
		timed("learn quality", theLabels, adloop("learn quality --db {+labels.db}"), atLeast("runs.0.metrics.auc", 0.8)).beside(classifying("labels.csv", "approved")),
		timed("learn clicks", theLog, adloop("learn clicks --db {+site.db}"), between("runs.0.metrics.log_loss", 0.01, 0.3)).beside(learningClicks),
		timed("learn weights", theLog, adloop("learn weights --db {+site.db}"), atLeast("runs.0.metrics.search_clicks", 100)).beside(summing),
		timed("learn prompts", theLabels+", a scripted model", countingCalls(adloop("learn prompts --db {+quality.db}"+model)), atLeast("runs.0.metrics.calls", 50)).beside(calling),
		timed("generate --sample", amount(sample, "articles, a scripted model"), countingCalls(adloop("generate --campaign shoes --db {+quality.db} --sample "+scaled(sample)+model)),
			counts("articles", sample), exceeds("passed", sample)).beside(calling),
		timed("generate --article", "a page of 90 kB", adloop("generate --drafts 5 --article {article.html} --db {changed.db} --campaign "+sitedata.CampaignID(0)),
			atLeast("candidates", 1)).beside(bareStart),
	}
}

// lookAfter has the cases that SQLite and Postgres share. The site names an input.
func lookAfter(suffix, site string, backups []peer, checks, erases, archives peer) []*benchmark {
	return []*benchmark{
		timed("backup"+suffix, theLog, adloop("backup out --db {"+site+"}"), counts("rows.decisions", decisions)).beside(backups...),
		timed("check"+suffix, theLog, adloop("check --db {"+site+"}"), atLeast("ok", 1), counts("decisions", decisions)).beside(checks),
		timed("erase"+suffix, theLog, adloop("erase --db {+"+site+"}"+erased(" %s")), atLeast("decisions", 1)).beside(erases),
		timed("archive"+suffix, theLog, adloop("archive --older-than 1d --archive-dir out --db {+"+site+"}"), exceeds("decisions", decisions*9/10)).beside(archives),
	}
}

// erased lists 20 readers, each in a format.
func erased(format string) (list string) {
	for i := range 20 {
		list += fmt.Sprintf(format, sitedata.Reader(i))
	}
	return list
}

func keeping() []*benchmark {
	restored := counts("rows.decisions", decisions)
	return append(lookAfter("", "site.db",
		[]peer{rival("`sqlite3 .backup`, `zstd -1`", command("sh -c", "sqlite3 '{site.db}' '.backup out' && zstd -q -1 out"), writesBytes("out.zst", 10*decisions))},
		summing,
		floor("`sqlite3`, one UPDATE", command("sqlite3 {+decisions.sqlite}", "UPDATE t SET user_id = NULL WHERE user_id IN ("+erased("'%s', ")+"NULL)", "SELECT changes()"), atLeast("", 1)),
		floor("`sqlite3` and DuckDB, one flat table", command("table_peers.py archive {+decisions.sqlite}"), counts("rows", decisions))),
		timed("backup --verify", theLog, adloop("backup --verify {site.backup}"), restored).beside(floor("`sha256sum`", command("sha256sum {site.backup}"))),
		timed("restore", theLog, adloop("restore {site.backup} --db new.db"), restored).
			beside(rival("`sqlite3 .read`", command("sqlite3 new.db", ".read '{site.sql}'", "SELECT count(*) FROM decisions"), counts("", decisions))),
		timed("compact", theLog, adloop("compact --db {+site.db}"), atLeast("compacted", 1), writesBytes("site.db", 50*decisions)).
			beside(rival("`sqlite3`, VACUUM", command("sqlite3 {+site.db} VACUUM"), writesBytes("site.db", 50*decisions))),
	)
}

func onPostgres() []*benchmark {
	const suffix = ", Postgres"
	copying := floor("`psql`, COPY of the decisions", command("psql {site.pg} -o out -c", "COPY (SELECT * FROM adloop.decisions) TO STDOUT"), writesLines("out", decisions))
	return append(lookAfter(suffix, "site.pg",
		[]peer{rival("`pg_dump`, zstd", command("pg_dump -Fc -Z zstd:1 -f out {site.pg}"), writesBytes("out", 10*decisions))}, copying, copying, copying),
		timed("restore"+suffix, theLog, adloop("restore {site.backup} --db {+empty.pg}"), counts("rows.decisions", decisions)).
			beside(rival("`pg_restore`", command("pg_restore --exit-on-error -d {+empty.pg} {site.dump}"))),
		timed("export decisions"+suffix, theLog, adloop("export decisions --db {site.pg} --out out.csv"), writesLines("out.csv", decisions)).beside(copying),
		timed("import decisions"+suffix, theLog, adloop("import decisions {decisions.csv} --db {+empty.pg}"), counts("imported", decisions)).atUsualSize().
			beside(floor("`pg_restore`", command("pg_restore --exit-on-error -d {+empty.pg} {site.dump}"))),
	)
}
