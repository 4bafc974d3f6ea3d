# What comes before each example of the docs and of the help.
set -Eeo pipefail
trap 'echo "failed: $BASH_COMMAND"' ERR
trap stop_server EXIT

# A reader would leave a server running, and go on in another terminal. Bash alone would overlook a failure before &&.
adloop() {
  case $1 in
  serve) start_server "$@" ;;
  demo) command adloop "$@" --exit --addr 127.0.0.1:0 || exit ;;
  *) command adloop "$@" || exit ;;
  esac
}

curl() { command curl --fail-with-body "$@" || exit; }

start_server() {
  stop_server
  "$(type -P adloop)" "$@" &
  server=$!
  until command curl --silent --output /dev/null "http://$ADLOOP_ADDR/livez"; do
    kill -0 "$server" || { server=; exit 1; }
    sleep 0.05
  done
}

stop_server() {
  if [[ -n $server ]]; then
    kill "$server"
    wait "$server"
    server=
  fi
}

make_sample_database() {
  adloop sample campaigns articles labels decisions
  for kind in campaigns articles labels decisions; do adloop import $kind $kind.csv; done
}

given_database() { [[ -e adloop.db ]] || cp "$SAMPLE_DATABASE" adloop.db; }

given_server() {
  given_database
  KEY=$(adloop keys create --role admin)
  start_server serve
}

