package cli

// guides holds each command's guide under its path. A test runs the examples.
var guides = map[string]guide{
	"": {page: "commands.md", example: `adloop demo    # look around a made-up site
adloop serve   # start your own, and open the link that it prints
adloop sample clicks && adloop ctr train clicks.csv`},
	"demo": {page: "commands.md#demo", example: `adloop demo`, mistaken: []string{"tour", "try"}},
	"sample": {page: "commands.md#sample", mistaken: []string{"example", "examples"}, example: `adloop sample journeys spend
adloop sample clicks --seed 2 --out test.parquet`},

	"serve": {page: "commands.md#serve", mistaken: []string{"run", "start", "console"}, example: `adloop serve
adloop serve --db site.db --public-url https://ads.example.com --retain 90d`},
	"keys":        {page: "commands.md#keys", example: `adloop keys create --role server`},
	"keys create": {example: `adloop keys create --role server --name 'web servers'`},
	"keys list":   {example: `adloop keys list`},
	"keys revoke": {example: `KEY=$(adloop keys create --role viewer)
adloop keys revoke "$KEY"`},
	"people": {page: "console.md#people-and-roles", mistaken: []string{"user", "users", "invite", "password"},
		example: `adloop people invite 'Ad Manager' --role admin`},
	"people invite": {example: `adloop people invite 'Ad Manager' --role admin
adloop people invite 'Ad Manager'   # a new link, for a forgotten password`},
	"people list": {example: `adloop people list`},

	"import": {page: "commands.md#import", mistaken: []string{"load", "campaign", "campaigns"}, example: `adloop sample campaigns
adloop import campaigns campaigns.csv`},
	"import campaigns": {example: `adloop sample campaigns
adloop import campaigns campaigns.csv --dry-run
adloop import campaigns campaigns.csv`},
	"import labels": {example: `adloop sample labels
adloop import labels labels.csv`},
	"import articles": {example: `adloop sample articles
adloop import articles articles.csv`},
	"import segments": {example: `adloop sample segments
adloop import segments segments.csv`},
	"import decisions": {example: `adloop sample decisions
adloop import decisions decisions.csv`},
	"import touches": {example: `adloop sample touches
adloop import touches touches.csv`},
	"export": {page: "commands.md#export", example: `adloop export decisions --out log.parquet`},
	"export decisions": {example: `adloop export decisions --out log.parquet
adloop export decisions --campaign shoes --since 2026-01-12 --with user_id,value --out shoes.csv`},
	"export labels":      {example: `adloop export labels --out labels.csv`},
	"export journeys":    {page: "conversions.md", example: `adloop export journeys --brand Northwind --out journeys.csv`},
	"export finetune":    {example: `adloop export finetune --holdout 0.3 --out judge.jsonl`},
	"export preferences": {example: `adloop export preferences --out pairs.jsonl`},

	"report": {page: "commands.md#report", mistaken: []string{"status", "stats", "results"}, example: `adloop report
adloop report --campaign shoes --json`},
	"generate": {page: "commands.md#generate", mistaken: []string{"write"}, example: `adloop generate --campaign shoes --sample 5
echo 'Trail running is slower than road running, and trail running is more fun.' |
  adloop generate --campaign shoes --article -`},
	"similar": {page: "commands.md#similar", example: `adloop similar --article https://news.example/trail-running`},
	"learn": {page: "commands.md#learn", mistaken: []string{"train", "retrain"}, example: `adloop learn
adloop learn quality clicks`},
	"models":        {page: "commands.md#models", example: `adloop models list`},
	"models list":   {example: `adloop models list`},
	"models export": {example: `adloop models export safety --out safety.bin`},
	"models import": {example: `adloop models export safety --out safety.bin
adloop models import safety.bin --db other.db`},
	"models pin":   {example: `adloop models pin safety 0   # keep the built-in one`},
	"models unpin": {example: `adloop models unpin safety`},
	"models trial": {example: `adloop models export prompts --out prompts.json   # then edit it
adloop models import prompts.json
adloop models trial prompts 1`},
	"models rollback": {example: `adloop learn quality
adloop models rollback quality`},

	"ctr": {page: "ctr.md", mistaken: []string{"train", "predict", "clicks"}, example: `adloop sample clicks
adloop ctr train clicks.csv --out clicks.bin
adloop ctr show clicks.bin`},
	"ctr train": {example: `adloop sample clicks
adloop ctr train clicks.csv --model fm --out clicks.bin --report clicks.html
adloop ctr train --db adloop.db --model c45   # the server's own log`},
	"ctr show": {example: `adloop sample clicks && adloop ctr train clicks.csv --model c45 --out tree.bin
adloop ctr show tree.bin --top 5`},
	"ctr predict": {example: `adloop sample clicks && adloop ctr train clicks.csv --out clicks.bin
adloop ctr predict clicks.bin clicks.csv --keep id --out predictions.csv`},
	"attribute": {page: "attribution.md", mistaken: []string{"attribution", "credit"}, example: `adloop sample journeys spend
adloop attribute journeys.csv --spend spend.csv --report credit.html
adloop attribute journeys.csv --model markov --window 30d
adloop attribute --db adloop.db   # the server's own journeys`},
	"evaluate": {page: "evaluation.md", mistaken: []string{"ope"}, example: `adloop sample log
adloop evaluate log.csv --report estimates.html
adloop evaluate --campaign shoes --policy epsilon-greedy:0.1   # the server's own log`},
	"recommend": {page: "recommend.md", example: `adloop sample segments summary
adloop recommend --segments segments.csv --summary summary.csv --report ads.html
adloop recommend --segments segments.csv --summary summary.csv --user u17`},
	"simulate": {page: "bandits.md", mistaken: []string{"bandit"}, example: `adloop simulate --arms 0.1,0.1,0.9 --horizon 250
adloop simulate --arms 0.01,0.02 --sims 100 --policy epsilon-greedy:0.05,0.2 thompson --report regret.html`},
	"replay": {page: "commands.md#replay", example: `adloop sample tests
adloop replay tests.csv --policy thompson:0.45 --policy epsilon-greedy:0.1`},
	"screen": {page: "commands.md#screen", mistaken: []string{"safety"}, example: `adloop sample articles
adloop screen articles.csv
adloop screen articles.csv --block crime,politics --out verdicts.csv`},

	"backup": {page: "data.md", example: `adloop backup site.backup
adloop backup --verify site.backup`},
	"restore": {page: "data.md#backups", example: `adloop backup site.backup
adloop restore site.backup --db new.db`},
	"archive":             {page: "data.md#archives", example: `adloop archive --older-than 90d`},
	"erase":               {page: "data.md#erasing-a-user", mistaken: []string{"delete", "forget"}, example: `adloop erase u17 u42`},
	"compact":             {page: "data.md#archives", mistaken: []string{"vacuum"}, example: `adloop compact`},
	"check":               {page: "data.md#checking-the-sums", mistaken: []string{"verify", "repair"}, example: `adloop check`},
	"signing-keys":        {page: "data.md#signing-keys", mistaken: []string{"rotate"}, example: `adloop signing-keys rotate`},
	"signing-keys list":   {example: `adloop signing-keys list`},
	"signing-keys rotate": {example: `adloop signing-keys rotate --keep 30d`},
	"signing-keys drop":   {example: `adloop signing-keys drop all   # after a backup has leaked`},

	"version": {page: "install.md", example: `adloop version`},
	"completion": {page: "install.md#shell-completion", example: `source <(adloop completion bash)   # in ~/.bashrc
adloop completion fish > adloop.fish   # for ~/.config/fish/completions`},
	"help": {example: `adloop help ctr train`},
}
