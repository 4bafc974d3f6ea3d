# shellcheck shell=bash
# Functions that run a Postgres with pgvector on loopback, for tests and benchmarks. Source this file, then:
#
#   start_postgres BIN DATA [OPTION...]   makes the folder DATA, starts the postgres in the folder BIN on a free port,
#                                         and exports ADLOOP_TEST_POSTGRES and ADLOOP_TEST_POSTGRES_BIN
#   restart_postgres DATA [MODE]          also starts one that has stopped; MODE is fast or immediate
#   stop_postgres DATA [MODE]
#   postgres_pid DATA
#   test_on_postgres [FLAG...]            runs the tests that open a store, with Postgres in place of SQLite
#
# Postgres refuses to run as root, so for root it runs as nobody, who must be able to reach BIN and DATA.

as_postgres_owner() {
  if ((EUID == 0)); then
    (cd / && setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups "$@")
  else
    "$@"
  fi
}

control_postgres() {
  local data=$1
  shift
  as_postgres_owner "$ADLOOP_TEST_POSTGRES_BIN/pg_ctl" --silent --wait --pgdata "$data/data" --log "$data/log" "$@"
}

start_postgres() {
  local data password port
  ADLOOP_TEST_POSTGRES_BIN=$(cd "$1" && pwd) && mkdir -p -m 700 "$2" && data=$(cd "$2" && pwd) || return
  export ADLOOP_TEST_POSTGRES_BIN
  shift 2
  password=$(od -An -N12 -tx1 /dev/urandom | tr -d ' \n')
  echo "$password" >"$data/password"
  if ((EUID == 0)); then chown -R nobody "$data"; fi
  # The collation is not byte order, so that the tests notice a column that depends on it.
  as_postgres_owner "$ADLOOP_TEST_POSTGRES_BIN/initdb" --pgdata "$data/data" --username postgres --auth scram-sha-256 --pwfile "$data/password" \
    --encoding UTF8 --locale C --locale-provider icu --icu-locale en-US --no-sync --set scram_iterations=16 >/dev/null || return
  for _ in {1..10}; do
    port=$((20000 + RANDOM % 12000))
    if control_postgres "$data" start --options "-h 127.0.0.1 -p $port -k '' -c max_connections=300 $*" 2>/dev/null; then
      export ADLOOP_TEST_POSTGRES="postgres://postgres:$password@127.0.0.1:$port/postgres?sslmode=disable"
      return
    fi
  done
  echo "Postgres did not start:" >&2
  tail -n 30 "$data/log" >&2
  return 1
}

restart_postgres() { control_postgres "$(cd "$1" && pwd)" restart --mode "${2:-fast}"; }

stop_postgres() { control_postgres "$(cd "$1" && pwd)" stop --mode "${2:-fast}"; }

postgres_pid() { head -n 1 "$1/data/postmaster.pid"; }

# Tests whose names start with TestPostgres always use it, so they need not run twice.
test_on_postgres() {
  local store status=0
  ADLOOP_TEST_STORE=postgres go test "$@" -skip '^TestPostgres|^Fuzz' ./internal/store &
  store=$!
  ADLOOP_TEST_STORE=postgres go test "$@" -run '^TestScripts$|^TestServersArchive|^TestRunningServersFollow' ./cmd/adloop || status=$?
  wait "$store" && return "$status"
}
