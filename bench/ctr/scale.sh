#!/bin/sh
# Shows how the time and memory of adloop ctr train grow. The arguments are numbers of rows; a million take
# 150 MB of disk. $MODELS names the models. Needs GNU time. Run it from the project's root.
set -eu
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
[ $# -gt 0 ] || set -- 1000000 7000000
[ -n "${ADLOOP:-}" ] || go build -o "${ADLOOP:=$work/adloop}" ./cmd/adloop
printf '%10s %-10s%8s%8s%8s%10s\n' rows model 'wall s' 'CPU s' MB 'log loss'
for rows; do
	go run ./bench/ctr/synth -rows "$rows" -seed "${SEED:-1}" >"$work/clicks.csv" 2>/dev/null
	for model in ${MODELS:-logistic fm c45}; do
		env time -o "$work/time" -f "%e %U %S %M" "$ADLOOP" ctr train "$work/clicks.csv" --model "$model" --out "$work/model.bin" >"$work/printed"
		awk -v rows="$rows" -v model="$model" -v loss="$(awk '/Log loss/ { print $3 }' "$work/printed")" \
			'{ printf "%10d %-10s%8.1f%8.1f%8.0f%10s\n", rows, model, $1, $2 + $3, $4 / 1024, loss }' "$work/time"
	done
done
