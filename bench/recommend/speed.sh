#!/bin/sh
# Times adloop recommend against a pandas merge and group-by, in turns, on 1,000 segments and 10 ads,
# and checks that their sums agree. The arguments are numbers of users; each has a row for each ad.
# Needs GNU time, and a Python with pandas in $PYTHON. Run it from the project's root.
set -eu
python=${PYTHON:-python3}
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
[ $# -gt 0 ] || set -- 100000 1000000

# timed NAME COMMAND... adds the command's wall seconds, CPU seconds and peak MB to the runs of NAME.
timed() {
	name=$1
	shift
	env time -o "$work/time" -f "%e %U %S %M" "$@" >"$work/printed"
	awk '{ print $1, $2 + $3, $4 / 1024 }' "$work/time" >>"$work/$name.runs"
}

# medians NAME COLUMN... prints the median of each column of the runs.
medians() {
	name=$1
	shift
	for column; do
		cut -d ' ' -f "$column" "$work/$name.runs" | sort -n | awk '{ runs[NR] = $1 } END { printf "%8.2f", runs[int((NR + 1) / 2)] }'
	done
	rm "$work/$name.runs"
}

sums() { cut -d , -f 1-4 "$work/$1.csv" | sort | cksum; }

go build -o "$work/adloop" ./cmd/adloop
printf '%26s%24s%24s%18s\n' '' adloop pandas 'without imports'
printf '%-26s%8s%8s%8s%8s%8s%8s%10s%8s\n' 'users (medians)' 'wall s' 'CPU s' MB 'wall s' 'CPU s' MB 'wall s' 'CPU s'
for users; do
	for kind in '' '--shuffle' '--text' '--text --shuffle'; do
		# shellcheck disable=SC2086 # kind is a list of flags
		"$python" bench/peers/recommend_peer.py make "$work" --users "$users" $kind
		for _ in $(seq "${RUNS:-3}"); do
			timed adloop "$work/adloop" recommend --segments "$work/segments.csv" --summary "$work/summary.csv" --out "$work/adloop.csv"
			timed pandas "$python" bench/peers/recommend_peer.py run "$work"
			awk -F '[ ,}]+' '{ print $2, $4 }' "$work/printed" >>"$work/inside.runs"
		done
		printf '%-26s%s%s  %s\n' "$users $kind" "$(medians adloop 1 2 3)" "$(medians pandas 1 2 3)" "$(medians inside 1 2)"
		if [ "$(sums adloop)" != "$(sums pandas)" ]; then
			echo "the sums differ" >&2
			exit 1
		fi
	done
done
