#!/usr/bin/env bash
# Makes the stored files of a format, with the code that is checked out and made-up data:
#
#   cmd/adloop/testdata/released/make.sh schema11
#
# Run it for a format that is about to be released. The files of a released one must never change.
# It needs curl and python3. The site starts as schema6, so that it has models, programs and labels too.
set -euo pipefail
name=$1 here=$(cd "$(dirname "$0")" && pwd) work=$(mktemp -d) server=
trap '[[ -z $server ]] || kill "$server"; rm -rf "$work"' EXIT
(cd "$here" && go build -o "$work/adloop" ../..)
cd "$work"
field() { python3 -c 'import json, sys; print(json.load(sys.stdin)[sys.argv[1]])' "$1"; }
call() { curl -fsS -X "$1" -H "Authorization: Bearer $key" "$url$2" -d "$3"; }

gunzip <"$here/schema6.db.gz" >adloop.db
key=$(./adloop keys create --role admin)
{
  echo request_id,timestamp,campaign_id,creative_text,propensity,segment,user_id,impression,click
  for n in {10..21}; do echo "old$n,2025-03-0$((n % 2 + 1))T$n:00:00Z,tea,Tea for two,0.5,walkers,reader$((n % 3)),1,$((n % 4 / 3))"; done
} | ./adloop import decisions -

./adloop serve --addr 127.0.0.1:0 --reward-window 0s --json >started &
server=$!
until [[ -s started ]]; do sleep 0.1; done
url=$(field url <started)
call PUT /v1/placements/sidebar '{"name": "Sidebar"}'
call PUT /v1/campaigns/tea '{"brand": "Leafy", "destination": "https://example.com/tea", "generate": 0, "holdout": 0.3, "pacing": "asap",
  "max_daily_impressions": 1000, "frequency_cap": {"impressions": 20, "hours": 24}, "anchors": [{"text": "Tea for two"}, {"text": "A calm cup"}]}'

# visit FROM TO makes decisions that are all shown. Every third is clicked, every sixth brings an order, and every twelfth another.
visit() {
  for n in $(seq "$1" "$2"); do
    call POST /v1/decisions '{"campaign": "tea", "placement": "sidebar", "user": {"id": "reader'$((n % 5))'", "features": {"device": "phone"}}}' >decision.json
    event='{"request_id": "'$(field request_id <decision.json)'", "type":'
    events="$event \"impression\"}"
    ((n % 3)) || events+=", $event \"click\"}"
    ((n % 6)) || events+=", $event \"conversion\", \"order_id\": \"order$n\", \"value\": 12.5}"
    ((n % 12)) || events+=", $event \"conversion\", \"order_id\": \"another$n\", \"value\": 5}"
    call POST /v1/events "{\"events\": [$events]}"
  done
}
visit 1 12
./adloop archive --older-than 0s
visit 13 24
./adloop signing-keys rotate --keep 60000d
kill "$server" && wait "$server"
server=

./adloop check
./adloop compact
./adloop backup "$name.backup"
./adloop export decisions --with candidates,reason,holdout_share,placement,user_id,features,value --out "$name.csv"
./adloop models export quality --out "$name-quality.bin"
printf '{"path": "%s"}\n' "$(field click_url <decision.json | sed "s|^$url||")" >"$name-link.json"
gzip -9n <adloop.db >"$name.db.gz"
mv adloop.db-archive "$name-archive"
chmod -R a+rX "$name"*
rm -rf "${here:?}/$name-archive"
cp -r "$name"* "$here"
