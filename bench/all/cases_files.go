package main

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

func amount(count int, unit string) string { return humanize.Comma(int64(count)) + " " + unit }

// scaled stands for a usual count in a command line.
func scaled(count int) string { return fmt.Sprintf("{%d}", count) }

// unpacking is the least that reading a gzipped file can cost.
func unpacking(file string) peer { return floor("`gzip -t`", command("gzip -t {"+file+"}")) }

func evaluating() []*benchmark {
	sameIPS, sameClicks := agrees("ips", "estimates.ips.value", 1e-9), agrees("clicks", "pooled.ads.0.clicks", 0)
	evaluate := func(name, file string, more ...peer) *benchmark {
		return timed(name, amount(logRows, "rows"), adloop("evaluate {"+file+"}"), counts("rows", logRows)).
			beside(append(more, rival("DuckDB", command("ope_peers.py with_duckdb {"+file+"}"), sameIPS))...)
	}
	recommend := func(name, file string, more ...peer) *benchmark {
		files := "{segments.csv} {" + file + "}"
		return timed(name, amount(users*adsPerUser, "rows"), adloop("recommend --segments {segments.csv} --summary {"+file+"} --out out.csv"), counts("rows", users*adsPerUser)).
			beside(append(more, rival("DuckDB", command("recommend_peers.py with_duckdb "+files), sameClicks))...)
	}
	return []*benchmark{
		evaluate("evaluate", "log.csv", rival("pandas", command("ope_peers.py with_pandas {log.csv}"), sameIPS)),
		evaluate("evaluate, gzip", "log.csv.gz", unpacking("log.csv.gz")),
		evaluate("evaluate, Parquet", "log.parquet"),
		evaluate("evaluate, JSON Lines", "log.jsonl"),
		recommend("recommend", "summary.csv", rival("pandas", command("recommend_peers.py with_pandas {segments.csv} {summary.csv}"), sameClicks)),
		recommend("recommend, Parquet", "summary.parquet"),
	}
}

const (
	tenRates = "0.1703,0.1295,0.0728,0.1196,0.2695,0.0126,0.1112,0.2091,0.0952,0.0489"
	horizon  = 10_000
)

func numba(policy, rates string, sims, horizon int) runner {
	return command(fmt.Sprintf("bandit_peers.py play %s %s {%d} %d {seed}", policy, rates, sims, horizon))
}

func simulating() []*benchmark {
	simulate := func(policy, rates string, sims int) *benchmark {
		arms := strings.Count(rates, ",") + 1
		return timed(fmt.Sprintf("simulate --policy %s, %d arms", policy, arms), amount(sims*horizon/1_000_000, "million pulls"),
			adloop(fmt.Sprintf("simulate --policy %s --arms %s --sims {%d} --horizon %d --seed {seed}", policy, rates, sims, horizon)),
			between("policies.0.mean_regret", 1, 0.15*horizon)).
			beside(rival("Numba", numba(policy, rates, sims, horizon), agrees("mean_regret", "policies.0.mean_regret", 0.3)))
	}
	return []*benchmark{
		simulate("epsilon-greedy:0.1", tenRates, 5000), simulate("softmax:0.05", tenRates, 2000), simulate("ucb1", tenRates, 2000),
		simulate("thompson", tenRates, 200), simulate("thompson", tenRates+strings.Repeat(",0.05,0.1,0.15", 10), 100),
		timed("replay", amount(abTests*testViews, "decisions"), adloop("replay {tests.csv} --seed {seed}"),
			counts("policies.0.decisions", abTests*testViews), between("policies.0.lift", 0.01, 1)).
			beside(floor("Numba's Thompson sampling", numba("thompson", "0.008,0.012,0.017,0.022", abTests, testViews), atLeast("mean_regret", 1))),
	}
}

func predicting() []*benchmark {
	// The constant model's log loss is about 0.456.
	input, learned := amount(clickRows, "rows"), between("log_loss", 0.3, 0.52)
	train := func(name, arguments string, peers ...peer) *benchmark {
		return timed("ctr train"+name, input, adloop("ctr train --out model.bin "+arguments), counts("rows", clickRows*9/10), learned, atLeast("auc", 0.501)).
			beside(peers...).showing("log_loss")
	}
	predict := func(model string, peers ...peer) *benchmark {
		return timed("ctr predict, "+model, input, adloop("ctr predict {"+model+".bin} {clicks.csv} --out out.csv"), writesLines("out.csv", clickRows)).beside(peers...)
	}
	peer := func(name, task, model string) peer {
		return rival(name, command("ctr_peers.py "+task+" {clicks.peers} "+model), learned)
	}
	scanning := func(file string) runner { return command("table_peers.py convert {" + file + "} out.csv") }
	vwPredicts := peer("Vowpal Wabbit", "vw_predict", "logistic")
	return []*benchmark{
		train(" --model logistic", "{clicks.csv}", peer("Vowpal Wabbit", "vw", "logistic")),
		train(" --model fm", "{clicks.csv} --model fm", peer("Vowpal Wabbit, pairs", "vw", "pairs"), peer("LightGBM", "boosted", "")),
		train(" --model c45", "{clicks.csv} --model c45", peer("Weka's J48, on 15 of 22 fields", "j48", "")),
		train(", gzip", "{clicks.csv.gz}", unpacking("clicks.csv.gz")),
		train(", Parquet", "{clicks.parquet}", floor("DuckDB, Parquet to CSV", scanning("clicks.parquet"), counts("rows", clickRows))),
		predict("logistic", vwPredicts),
		predict("fm", peer("Vowpal Wabbit, pairs", "vw_predict", "pairs")),
		predict("c45", vwPredicts),
		timed("ctr show", "a model of "+input, command("adloop ctr show {fm.bin}"), prints("Odds")).beside(floor("`cksum` of the model", command("cksum {fm.bin}"))),
	}
}

var (
	convertersRanked = atLeast("auc", 0.6)
	torchAdditive    = rival("PyTorch, one fit", command("additive_peer.py fit {journeys.csv}"), convertersRanked)
)

// torchLSTM trains on a share of the journeys.
func torchLSTM(share string) peer {
	return rival("PyTorch, training alone", command("lstm_peer.py train {journeys.csv} "+share+" 64 2"), convertersRanked)
}

func attributing() []*benchmark {
	attribute := func(flags string, want check, p peer) *benchmark {
		return timed("attribute --model "+flags, amount(journeys, "journeys"), adloop("attribute {journeys.csv} --model "+flags), counts("journeys", journeys), want).beside(p)
	}
	return []*benchmark{
		attribute("additive", convertersRanked, torchAdditive),
		attribute("lstm --epochs 2 --credit attention", atLeast("auc", 0.55), torchLSTM("0.7")),
		attribute("lstm --epochs 2", atLeast("auc", 0.55), floor("PyTorch, training alone", torchLSTM("0.7").run, convertersRanked)).atUsualSize(),
		attribute("logistic", convertersRanked, rival("pandas and scikit-learn", command("linear_peers.py channels {journeys.csv}"), convertersRanked)),
		attribute("last", atLeast("channels", 5), rival("DuckDB", command("table_peers.py last_touch {journeys.csv}"), agrees("conversions", "conversions", 0))),
		timed("attribute --model markov --order 3", amount(paths, "paths"), adloop("attribute {paths.csv} --model markov --order 3"), between("channels", 12, 12)).
			beside(rival("Python and SciPy", command("markov_peer.py solve {paths.csv} 3"), agrees("top_share", "channels.0.share", 1e-6))),
	}
}

func screening() []*benchmark {
	return []*benchmark{
		timed("screen", amount(articles, "articles"), adloop("screen {articles.csv} --out out.csv"), writesLines("out.csv", articles), atLeast("auc", 0.9), between("unjudged", 0, 0)).
			beside(rival("scikit-learn", command("text_peers.py screen {articles.csv} {articles.pickle}"), atLeast("auc", 0.9))),
	}
}

// packages times the calls alone, in bench/all/libraries.
func packages() []*benchmark {
	const pulls = 200
	input, fitted := amount(examples, "rows"), between("log_loss", 0.1, 0.7)
	learner := func(policy string) *benchmark {
		return timed("bandit.Learner, "+policy, amount(pulls*horizon, "pulls"), command(fmt.Sprintf("libraries play %s %s {%d} %d {seed}", policy, tenRates, pulls, horizon)),
			between("mean_regret", 1, 0.15*horizon)).beside(rival("Numba", numba(policy, tenRates, pulls, horizon), agrees("mean_regret", "mean_regret", 0.3)))
	}
	model := func(name, task, theirs string, share float64) *benchmark {
		return timed(name, input, command("libraries "+task+" {examples.csv}"), fitted).
			beside(rival("scikit-learn's "+theirs, command("linear_peers.py "+task+" {examples.csv}"), agrees("log_loss", "log_loss", share)))
	}
	return []*benchmark{
		learner("thompson"), learner("ucb1"),
		timed("ope.Accumulator", amount(logRows, "rows"), command("libraries estimate {log.csv}"), between("ips", 0.005, 0.02)).
			beside(rival("NumPy", command("ope_peers.py in_memory {log.csv}"), agrees("ips", "ips", 1e-9))),
		model("ctr.Fit", "fit", "L-BFGS", 0.02), model("ctr.Learner", "one_pass", "SGD", 0.2), model("ctr/c45.Table", "tree", "CART", 0.3),
		timed("ctr.AUC", input, command("libraries auc {examples.csv}"), between("auc", 0.3, 0.7)).
			beside(rival("scikit-learn", command("linear_peers.py auc {examples.csv}"), agrees("auc", "auc", 1e-9))),
		timed("attribution.FitAdditive", amount(journeys*7/10, "journeys"), command("libraries additive "+scaled(journeys*7/10)+" {seed}"), convertersRanked).beside(torchAdditive),
		timed("attribution/lstm.Fit", amount(journeys, "journeys, twice"), command("libraries lstm "+scaled(journeys)+" {seed}"), convertersRanked).beside(torchLSTM("1")),
	}
}
