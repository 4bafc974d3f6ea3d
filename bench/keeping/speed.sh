#!/usr/bin/env bash
# Times backup, restore, check, erase and archive beside sqlite3's and Postgres's own tools, on a made-up log.
#
#   bench/keeping/speed.sh DECISIONS [POSTGRES_BIN]
#
# POSTGRES_BIN is the folder of a postgres with pgvector. The script starts its own, and counts its CPU time too.
# ADLOOP names a binary to use, and WORK a folder in which the log is kept for the next run.
set -euo pipefail
decisions=$1 postgres=${2:-}
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
work=${WORK:-$scratch}
chmod 755 "$scratch"
# shellcheck source=.ci/postgres.sh
source "$root/.ci/postgres.sh"
trap '[[ ! -d $scratch/postgres ]] || stop_postgres "$scratch/postgres" immediate; rm -rf "$scratch"' EXIT
adloop=${ADLOOP:-$scratch/adloop}
[[ -n ${ADLOOP:-} ]] || (cd "$root" && go build -o "$adloop" ./cmd/adloop)
cd "$scratch"

# Four weeks of 20 campaigns and 5,000 articles. Half of the readers are known; 80% of the ads are shown, 50% seen and 2% clicked.
log=$work/log-$decisions.db
if [[ ! -e $log ]]; then
  awk -v n="$decisions" 'BEGIN {
    srand(1); print "request_id,timestamp,campaign_id,creative_text,article_url,propensity,segment,user_id,impression,viewable,click"
    for (i = 0; i < n; i++) {
      r = rand(); user = rand() < 0.5 ? sprintf("u%08x", int(rand() * n / 10) * 2654435761 % 2147483647) : ""
      printf "%d,%.0f,c%d,Ad %d,https://news.example/%d,%.4f,s%d,%s,%d,%d,%d\n", i, 1740960000000 + i * 2419200000 / n,
        rand() * 20, rand() * 8, rand() * 5000, 0.01 + rand() * 0.9, rand() * 5, user, (r < 0.8), (r < 0.5), (r < 0.02)
    } }' >log.csv
  "$adloop" import decisions log.csv --db "$log" >/dev/null
  rm log.csv
fi
user=$(sqlite3 "$log" 'SELECT user_id FROM events WHERE user_id IS NOT NULL LIMIT 1')

# server_ticks adds up the CPU time of Postgres's processes, those that have ended too.
server_ticks() {
  [[ -d postgres ]] || { echo 0 && return; }
  local first
  first=$(postgres_pid postgres)
  sleep 0.3
  for pid in "$first" $(pgrep -P "$first"); do cat "/proc/$pid/stat" 2>/dev/null || true; done |
    awk '{ sub(/.*\) /, ""); ticks += $12 + $13 + $14 + $15 } END { print ticks }'
}

# measure NAME FILE COMMAND... prints what a command costs, and the size of the file that it makes, if any.
measure() {
  local name=$1 file=$2 before wall user system memory
  shift 2
  before=$(server_ticks)
  /usr/bin/time -o cost -f '%e %U %S %M' "$@" >/dev/null
  read -r wall user system memory <cost
  awk -v name="$name" -v wall="$wall" -v own="$user" -v kernel="$system" -v ticks=$(($(server_ticks) - before)) -v hertz="$(getconf CLK_TCK)" \
    -v memory="$memory" -v bytes="$([[ $file == - ]] || du -sb "$file" | cut -f1)" \
    'BEGIN { printf "%-34s %8.2f %8.2f %9.0f %9s\n", name, wall, own + kernel + ticks / hertz, memory / 1024, bytes == "" ? "" : sprintf("%.1f", bytes / 1e6) }'
}

keep() {
  measure "adloop check" - "$adloop" check --db "$1"
  measure "adloop erase" - "$adloop" erase "$user" --db "$1"
  measure "adloop export" - "$adloop" export decisions --db "$1"
  measure "adloop archive" "$2" "$adloop" archive --older-than 1d --archive-dir "$2" --db "$1"
  measure "adloop check, archived" - "$adloop" check --db "$1"
  measure "adloop erase, archived" - "$adloop" erase nobody --db "$1"
  measure "adloop export, archived" - "$adloop" export decisions --db "$1"
}

printf '%-34s %8s %8s %9s %9s\n' "SQLite, $decisions decisions" "wall s" "CPU s" "peak MB" "file MB"
measure "adloop backup" site.bak "$adloop" backup site.bak --db "$log"
measure "adloop backup --verify" - "$adloop" backup --verify site.bak
measure "sqlite3 .backup" copy.db sqlite3 "$log" '.backup copy.db'
measure "sqlite3 .backup, gzip -1" copy.db.gz sh -c "sqlite3 '$log' '.backup copy.db' && gzip -1 copy.db"
measure "sqlite3 .dump" dump.sql sqlite3 "$log" '.output dump.sql' .dump
measure "adloop restore" restored.db "$adloop" restore site.bak --db restored.db
measure "sqlite3 .read" read.db sqlite3 read.db '.read dump.sql'
rm copy.db.gz dump.sql read.db
keep restored.db sqlite-archive

[[ -n $postgres ]] || exit 0
start_postgres "$postgres" postgres
url() { echo "${ADLOOP_TEST_POSTGRES/\/postgres\?//$1?}"; }
"$postgres/psql" -q "$ADLOOP_TEST_POSTGRES" -c 'CREATE DATABASE ours' -c 'CREATE DATABASE theirs'
echo Postgres
measure "adloop restore" - "$adloop" restore site.bak --db "$(url ours)"
"$postgres/psql" -q "$(url ours)" -c 'VACUUM ANALYZE' -c CHECKPOINT
measure "adloop backup" site.bak "$adloop" backup site.bak --db "$(url ours)"
measure "pg_dump -Fc" site.dump "$postgres/pg_dump" -Fc -f site.dump "$(url ours)"
measure "pg_dump -Fc -Z zstd:1" zstd.dump "$postgres/pg_dump" -Fc -Z zstd:1 -f zstd.dump "$(url ours)"
measure "pg_restore" - "$postgres/pg_restore" -d "$(url theirs)" zstd.dump
"$postgres/psql" -q "$ADLOOP_TEST_POSTGRES" -c 'DROP DATABASE theirs' -c CHECKPOINT
keep "$(url ours)" postgres-archive
