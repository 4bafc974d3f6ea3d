"""Score attribution credits against the truth from journeys_synth.py. Standard library only.

    attribution_score.py OUT.truth.csv credits.csv [--min-id 70000] [--max-mae 0.05]

Both files have a header and the columns journey_id,touch,channel,credit (touch counts from 0).
A journey's credits are rescaled to sum to 1, so they may be conversions, money or only the
incremental part. Touches left out count as 0. Rows with an empty channel (baseline) and
journeys that are not in the truth are ignored.

Prints JSON; every figure is a fraction, not a percentage:
  journey_mae  Credits are summed per channel within a journey. Each touch's error is
               |true - given| share of its channel; errors are averaged over the journey's
               touches, then over journeys with at least two distinct channels.
  journey_tv   Same journeys: the part of the credit put on the wrong channel (half the L1
               distance). It does not shrink as journeys get longer.
  touch_tv     The same per touch, over all journeys with at least two touches.
  share_mae    Mean over channels of |true - given| share of all credit; share_max is the worst.
  incremental_share_mae, incremental_fraction
               Without the rescaling: channel shares of the summed credits, and credit per
               conversion, against the truth's `incremental` column. Meant for credits in
               conversions that leave the baseline's part out (they sum to less than 1).
Exit status: 0 fine, 1 a --max-* limit is exceeded, 2 the credits are invalid or incomplete.
"""

import argparse
import csv
import json
import math
import sys
from collections import defaultdict
from typing import Any

# By journey id and touch: the channel and its credit.
Credits = dict[str, dict[int, tuple[str, float]]]
Sums = dict[str, float]


def read(path: str, column: str = "credit") -> Credits:
    out: Credits = defaultdict(dict)
    with open(path, newline="", encoding="utf-8-sig") as f:
        rows = csv.DictReader(f)
        if not {"journey_id", "touch", "channel", column} <= set(rows.fieldnames or []):
            raise ValueError(f"{path}: need the columns journey_id,touch,channel,{column}")
        for r in rows:
            if r["channel"] == "":
                continue
            try:
                touch, credit = int(r["touch"]), float(r[column])
            except (TypeError, ValueError):
                raise ValueError(
                    f"{path}:{rows.line_num}: touch or credit is not a number"
                ) from None
            if not math.isfinite(credit) or credit < 0:
                raise ValueError(f"{path}:{rows.line_num}: credit is negative or not finite")
            if touch in out[r["journey_id"]]:
                raise ValueError(f"{path}:{rows.line_num}: touch listed twice")
            out[r["journey_id"]][touch] = (r["channel"], credit)
    return dict(out)


def score(truth: Credits, given: Credits) -> dict[str, Any]:
    if not truth:
        raise ValueError("no journeys to score")
    mae, tv, touch_tv = [], [], []
    true_share: Sums = defaultdict(float)
    given_share: Sums = defaultdict(float)
    for jid, want in truth.items():
        got = given.get(jid, {})
        total = sum(v for _, v in got.values())
        if total <= 0:
            raise ValueError(f"journey {jid} has no credit")
        for k, (channel, _) in got.items():
            if k not in want or want[k][0] != channel:
                raise ValueError(f"journey {jid} has no touch {k} on channel {channel}")
        diff: Sums = defaultdict(float)
        per_touch = 0.0
        for k, (channel, w) in want.items():
            g = got[k][1] / total if k in got else 0.0
            diff[channel] += g - w
            per_touch += abs(g - w) / 2
            true_share[channel] += w / len(truth)
            given_share[channel] += g / len(truth)
        if len(want) > 1:
            touch_tv.append(per_touch)
        if len(diff) > 1:
            mae.append(sum(abs(diff[c]) for c, _ in want.values()) / len(want))
            tv.append(sum(map(abs, diff.values())) / 2)
    errors = [abs(given_share[c] - s) for c, s in true_share.items()]

    def mean(xs: list[float]) -> float:
        return round(sum(xs) / len(xs), 6) if xs else 0.0

    return dict(
        journeys=len(truth),
        multi_channel_journeys=len(mae),
        journey_mae=mean(mae),
        journey_tv=mean(tv),
        touch_tv=mean(touch_tv),
        share_mae=mean(errors),
        share_max=round(max(errors), 6),
        shares={
            c: dict(true=round(s, 6), given=round(given_share[c], 6))
            for c, s in sorted(true_share.items())
        },
    )


def score_incremental(truth: Credits, given: Credits) -> dict[str, Any]:
    want: Sums = defaultdict(float)
    got: Sums = defaultdict(float)
    for jid in truth:
        for sums, touches in (want, truth[jid]), (got, given[jid]):
            for channel, v in touches.values():
                sums[channel] += v
    w, g = sum(want.values()), sum(got.values())
    return dict(
        incremental_share_mae=round(
            sum(abs(want[c] / w - got[c] / g) for c in want) / len(want), 6
        ),
        incremental_fraction=dict(true=round(w / len(truth), 6), given=round(g / len(truth), 6)),
        incremental_shares={
            c: dict(true=round(want[c] / w, 6), given=round(got[c] / g, 6)) for c in sorted(want)
        },
    )


def main() -> int:
    p = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    p.add_argument("truth")
    p.add_argument("credits")
    p.add_argument(
        "--min-id", type=int, default=0, help="score only journeys with this id or higher"
    )
    p.add_argument("--max-mae", type=float, default=math.inf)
    p.add_argument("--max-share-mae", type=float, default=math.inf)
    a = p.parse_args()
    try:
        truth = {j: t for j, t in read(a.truth).items() if int(j) >= a.min_id}
        given, caused = read(a.credits), read(a.truth, "incremental")
        result = score(truth, given)
        result.update(score_incremental({j: caused[j] for j in truth}, given))
    except (OSError, ValueError) as e:
        print("error:", e, file=sys.stderr)
        return 2
    print(json.dumps(result, indent=1))
    return int(result["journey_mae"] > a.max_mae or result["share_mae"] > a.max_share_mae)


if __name__ == "__main__":
    sys.exit(main())
