#!/bin/sh
# Times adloop evaluate against pandas on a million rows, in turns, and then reads ten million.
# Needs GNU time, and a Python with pandas in $PYTHON. Run it from the project's root.
set -eu
python=${PYTHON:-python3}
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

evaluate() {
	env time -o "$work/time" -f "%e %U %S %M" "$work/adloop" evaluate "$1" --json >"$work/result"
	awk '{ print $1, $2 + $3, $4 / 1024 }' "$work/time"
}

# medians NAME prints the median of each column of the runs in a file.
medians() {
	printf '%-18s' "$1"
	for column in 1 2 3; do
		cut -d ' ' -f $column "$work/$1" | sort -n | awk '{ runs[NR] = $1 } END { printf "%8.2f", runs[(NR + 1) / 2] }'
	done
	echo
}

go build -o "$work/adloop" ./cmd/adloop
"$python" bench/peers/ope_peer.py make "$work/1m.csv" >/dev/null
for _ in 1 2 3 4 5 6 7; do
	evaluate "$work/1m.csv" >>"$work/adloop, 1M rows"
	env time -o "$work/time" -f %M "$python" bench/peers/ope_peer.py run "$work/1m.csv" >"$work/result"
	awk -F '[ ,]+' -v kb="$(cat "$work/time")" '{ print $2, $4, kb / 1024 }' "$work/result" >>"$work/pandas, 1M rows"
done
{
	cat "$work/1m.csv"
	for _ in 2 3 4 5 6 7 8 9 10; do tail -n +2 "$work/1m.csv"; done
} >"$work/10m.csv"
for _ in 1 2 3; do evaluate "$work/10m.csv" >>"$work/adloop, 10M rows"; done

printf '%-18s%8s%8s%8s\n' median "wall s" "CPU s" MB
medians "adloop, 1M rows"
medians "pandas, 1M rows"
medians "adloop, 10M rows"
