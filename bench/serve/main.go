// Serve measures adloop's decisions beside a FastAPI and Vowpal Wabbit server, both under wrk. It runs on Linux.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
)

var (
	adloop    = flag.String("adloop", "./adloop", "the adloop binary")
	python    = flag.String("python", "", "a Python with the peer's packages; if empty, adloop runs alone")
	peer      = flag.String("peer", "bench/peers/serve_peer.py", "the peer's script")
	dir       = flag.String("dir", "", "where to keep the database between runs (default a temporary directory)")
	postgres  = flag.String("postgres", "", "the `URL` of an otherwise idle Postgres on this machine, to use in place of SQLite; its CPU time counts too")
	placement = flag.Bool("placement", false, "ask for a placement, so that the server chooses the campaign")
	versusOne = flag.Bool("versus-one", false, "in place of the peer, compare with a site of one campaign, which the requests name")
	capped    = flag.Bool("capped", false, "give every campaign a cap that it never reaches")
	campaigns = flag.Int("campaigns", 1, "campaigns, of 20 anchors each")
	articles  = flag.Int("articles", 1, "articles already read")
	logged    = flag.Int("logged", 0, "decisions already in the log, each with its impression")
	edits     = flag.Int("edits", 0, "approved edits in each campaign, of which about one in eight fits an article")
	events    = flag.Bool("events", false, "call each decision's impression URL, and the click URL of one in 300")
	viewable  = flag.Bool("viewable", false, "with -events, call each viewable URL too, as the tag does")
	model     = flag.Duration("model", 0, "in place of the peer, compare with adloop beside a language model that takes this long to answer")
	seconds   = flag.Int("seconds", 10, "length of a round")
	warm      = flag.Int("warm", 0, "seconds of load before each round, which fill the caches")
	rounds    = flag.Int("rounds", 3, "rounds for each server, taken in turn")
)

const adloopAddress, peerPort = "127.0.0.1:18080", "18099"

func main() {
	flag.Parse()
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	if *dir == "" {
		if *dir, err = os.MkdirTemp("", "adloop-bench-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(*dir)) }()
	}
	db, key, err := site(ctx)
	if err != nil {
		return err
	}
	serve := []string{"serve", "--db", db, "--addr", adloopAddress}
	if *model > 0 { // else the slot writer leaves it nothing to do
		serve = append(serve, "--reviews-per-day", "0")
	}
	var ours, theirs []float64
	for range *rounds {
		before := size(ctx, db)
		r, err := measure(ctx, "http://"+adloopAddress+"/v1/decisions", adloopScript(key), *adloop, serve...)
		if err != nil {
			return err
		}
		// The events' cost counts towards the decisions'.
		r.requests, r.warmUpRequests = r.requests/callsPerDecision(), r.warmUpRequests/callsPerDecision()
		fmt.Printf("adloop  %s  %4.0f bytes a decision\n", r, float64(size(ctx, db)-before)/(r.requests+r.warmUpRequests))
		if ours = append(ours, r.perCPUSecond()); *model > 0 {
			var calls atomic.Int64
			endpoint := slowModel(&calls)
			r, err = measure(ctx, "http://"+adloopAddress+"/v1/decisions", adloopScript(key), *adloop,
				append(serve, "--llm-url", endpoint.URL+"/v1", "--llm-model", "slow", "--reviews-per-day", "1000")...)
			if endpoint.Close(); err != nil || calls.Load() == 0 {
				return cmp.Or(err, errors.New("the model was never called"))
			}
			fmt.Printf("+ model %s  %d calls\n", r, calls.Load())
			theirs = append(theirs, r.perCPUSecond())
			continue
		} else if *versusOne {
			if r, err = measureOneCampaign(ctx); err != nil {
				return err
			}
			fmt.Printf("one     %s\n", r)
			theirs = append(theirs, r.perCPUSecond()/callsPerDecision())
			continue
		} else if *python == "" {
			continue
		}
		r, err = measure(ctx, "http://127.0.0.1:"+peerPort+"/decide", peerScript, *python, *peer, "serve", "--port", peerPort, "--log", filepath.Join(*dir, "peer.jsonl"))
		if err != nil {
			return err
		}
		fmt.Printf("peer    %s\n", r)
		theirs = append(theirs, r.perCPUSecond())
	}
	if len(theirs) > 0 {
		fmt.Printf("median decisions a CPU second: %.0f against %.0f, %.2f times\n", median(ours), median(theirs), median(ours)/median(theirs))
	}
	return nil
}

// site returns the database that the flags describe, and a key for it.
func site(ctx context.Context) (db, key string, err error) {
	name := fmt.Sprintf("%d-%d-%d-%d", *campaigns, *articles, *logged, *edits)
	if *capped {
		name += "-capped"
	}
	db = filepath.Join(*dir, name+".db")
	if *postgres != "" {
		if db, err = usePostgres(ctx, "bench-"+name); err != nil {
			return "", "", err
		}
	}
	key, err = prepare(ctx, db)
	return db, key, err
}

func measureOneCampaign(ctx context.Context) (result, error) {
	defer func(many int, byPlacement bool) { *campaigns, *placement = many, byPlacement }(*campaigns, *placement)
	*campaigns, *placement = 1, false
	db, key, err := site(ctx)
	if err != nil {
		return result{}, err
	}
	return measure(ctx, "http://"+adloopAddress+"/v1/decisions", adloopScript(key), *adloop, "serve", "--db", db, "--addr", adloopAddress)
}

func callsPerDecision() float64 {
	switch {
	case *events && *viewable:
		return 3
	case *events:
		return 2
	}
	return 1
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func size(ctx context.Context, db string) int64 {
	if *postgres != "" {
		return postgresSize(ctx, db)
	}
	info, err := os.Stat(db)
	if err != nil {
		return 0
	}
	return info.Size()
}

const features = `{"device":"mobile","country":"DE","topic":"t3","hour":"14","os":"android"}`

const peerScript = `wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
wrk.body = '{"placement":"home_top","user":"u1","context":` + features + `}'`

// adloopScript makes requests for random campaigns, articles and users. It formats them ahead, to spare the CPU that the server needs.
func adloopScript(key string) string {
	followUp, target := "", `"campaign":"c%d"`
	if *placement {
		target = `"placement":"sidebar%.0s"`
	}
	if *events {
		followUp = fmt.Sprintf(eventScript, *viewable)
	}
	return `wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
wrk.headers["Authorization"] = "Bearer ` + key + `"
local requests, at = {}, 0
function init()
  math.randomseed(os.time())
  for i = 1, 200000 do
    requests[i] = wrk.format(nil, nil, nil, string.format(
      '{` + target + `,"article":{"url":"` + articlePrefix + `%d"},"user":{"id":"u%d","segment":"s%d","features":` + features + `}}',
      math.random(` + strconv.Itoa(*campaigns) + `) - 1, math.random(` + strconv.Itoa(*articles) + `) - 1, math.random(1000000), math.random(` + strconv.Itoa(segments) + `) - 1))
  end
end
function request()
  at = at % #requests + 1
  return requests[at]
end` + followUp
}

const eventScript = `
local decide, owed = request, {}
function response(status, headers, body)
  local path = body:match(math.random(300) == 1 and '(/v1/click/[^"]+)' or '(/v1/impression/[^"]+)')
  if path then table.insert(owed, wrk.format("GET", path)) end
  if path and %t then table.insert(owed, wrk.format("GET", body:match('(/v1/viewable/[^"]+)'))) end
end
function request() return table.remove(owed, 1) or decide() end`
