#!/bin/sh
# Compares the three models of adloop ctr with Vowpal Wabbit, LightGBM and Weka's J48 on $ROWS synthetic rows
# (1M) of $SEED (1), or on the file $CSV. Arguments go to bench/peers/ctr_peers.py, which says what it needs.
# $PYTHON names the Python with the peers. Run it from the project's root.
set -eu
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
[ -n "${ADLOOP:-}" ] || go build -o "${ADLOOP:=$work/adloop}" ./cmd/adloop
[ -n "${CSV:-}" ] || go run ./bench/ctr/synth -rows "${ROWS:-1000000}" -seed "${SEED:-1}" >"${CSV:=$work/clicks.csv}"
"${PYTHON:-python3}" bench/peers/ctr_peers.py "$CSV" --adloop "$ADLOOP" "$@"
