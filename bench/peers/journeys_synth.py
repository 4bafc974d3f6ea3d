"""Seeded customer journeys whose true attribution is known. Standard library only.

    journeys_synth.py two-touch --last-touch-boost 0.7 --out tt
    journeys_synth.py long --out long

Writes three files:
  OUT.csv         journey_id,time,channel,converted,value,end_time,<controls>
                  One row per touch, in time order within a journey. All columns after
                  `channel` repeat on every row of a journey. end_time is when the outcome
                  was decided, for converters and non-converters alike. A journey that saw
                  no ad (only with --withhold) is one row with an empty channel.
  OUT.truth.csv   journey_id,touch,channel,credit,incremental   (converted journeys; touch counts
                  from 0). The credits of a journey sum to 1. incremental is credit times
                  1 - P(convert without ads) / P(convert): the part the ads really caused.
  OUT.truth.json  parameters, counts, each channel's true share of the credit and of the
                  incremental credit, and the fraction of conversions that ads caused.

True credit is a touch's part of the summed advertising terms of the conversion score.
Only random.random() is drawn from, so the output does not depend on the Python version.
"""

import argparse
import csv
import json
import math
import random
import time
from collections.abc import Sequence
from typing import Any

EPOCH = 1767225600  # 2026-01-01T00:00:00Z
DAY = 86400

# The journeys, the names of the channels and the names of the controls.
Scenario = tuple[list[dict[str, Any]], list[str], list[str]]


class Draw:
    def __init__(self, seed: int) -> None:
        self.u = random.Random(seed).random

    def exp(self) -> float:
        return -math.log(1.0 - self.u())

    def normal(self) -> float:
        return math.sqrt(2.0 * self.exp()) * math.cos(2.0 * math.pi * self.u())

    def pick(self, weights: Sequence[float]) -> int:
        x = self.u() * sum(weights)
        for i, w in enumerate(weights):
            x -= w
            if x < 0:
                return i
        return len(weights) - 1


def sigmoid(x: float) -> float:
    return 1.0 / (1.0 + math.exp(-x))


def stamp(t: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(t))


# ---- two-touch ---------------------------------------------------------------------------
# score = -3 + first[c1] * gap_days^-0.1 + last[c2] * boost(c2) + 0.4 * gender + N(0, 1)
# The top tenth by score converts. The boost does not apply to google.
TWO_CHANNELS = ["facebook", "google", "snapchat"]
TWO_BETAS = {  # (as first touch, as last touch)
    "notebook": ([0.9, 1.7, 1.4], [1.8, 0.8, 1.5]),
    "low": ([0.9, 1.7, 0.4], [1.0, 0.8, 0.5]),
}


def two_touch(a: argparse.Namespace, d: Draw) -> Scenario:
    first, last = TWO_BETAS[a.betas]
    js: list[dict[str, Any]] = []
    for _ in range(a.journeys):
        c1, c2 = d.pick([1, 1, 1]), d.pick([1, 2, 1])
        gap = max(1, round(2.0 * (d.exp() + d.exp()) * DAY))  # gamma(shape 2, scale 2) days
        gender = int(d.u() < 0.4)
        base, noise = -3.0 + 0.4 * gender, d.normal()
        end = EPOCH + 60 * DAY + int(d.u() * 30 * DAY)
        slots = [
            (end - gap, TWO_CHANNELS[c1], first[c1] * (gap / DAY) ** -0.1),
            (end, TWO_CHANNELS[c2], last[c2] * (1.0 if c2 == 1 else a.last_touch_boost)),
        ]
        touches = [s for s in slots if d.u() >= a.withhold]
        score = base + sum(t[2] for t in touches)
        if a.baseline_shift:
            touches[1] = touches[1][:2] + (touches[1][2] + a.baseline_shift,)
            base -= a.baseline_shift
        js.append(
            dict(
                touches=touches,
                end=end,
                controls=[gender],
                score=score,
                base=base,
                noisy=score + noise,
                amount=1.0,
            )
        )
    cut = sorted(j["noisy"] for j in js)[int(0.9 * len(js))]
    for j in js:
        j["converted"] = j["noisy"] >= cut
        j["caused"] = 1 - math.erfc((cut - j["base"]) / 2**0.5) / math.erfc(
            (cut - j["score"]) / 2**0.5
        )
    return js, TWO_CHANNELS, ["gender"]


# ---- long --------------------------------------------------------------------------------
# stock_c = sum over the channel's touches of 2^(-age_days / half_life_c)
# term_c  = strength_c * cap_c * (1 - exp(-stock_c / cap_c))
# P(convert) = sigmoid(base(controls) + sum_c term_c + 0.3 * N(0, 1))
# A channel's term is split among its touches in proportion to their decayed weights.
LONG = [  # name, exposure weight, strength, half life (days), cap, timing (<1 early, >1 late)
    ("display", 22, 0.10, 4, 2.0, 0.7),
    ("video", 10, 0.50, 14, 1.5, 0.6),
    ("social", 15, 0.35, 5, 2.0, 1.0),
    ("search_generic", 10, 0.90, 4, 1.5, 1.3),
    ("search_brand", 5, 0.25, 3, 1.0, 2.0),
    ("email", 10, 0.60, 3, 1.0, 1.2),
    ("affiliate", 4, 0.45, 6, 1.5, 1.5),
    ("native", 7, 0.20, 7, 2.0, 0.9),
    ("audio", 4, 0.30, 12, 2.0, 0.7),
    ("ctv", 4, 0.75, 20, 1.5, 0.6),
    ("influencer", 3, 1.00, 10, 1.0, 0.8),
    ("retargeting", 0, 0.01, 3, 2.0, 3.0),  # its exposure weight is set from `intent`
]
DEVICES = [("mobile", 0.0), ("desktop", 0.35), ("tablet", 0.1)]


def long_journeys(a: argparse.Namespace, d: Draw) -> Scenario:
    js: list[dict[str, Any]] = []
    for _ in range(a.journeys):
        intent = round(d.u() ** 2, 3)  # measured before the first touch
        returning = int(d.u() < 0.2 + 0.3 * intent)
        device, device_effect = DEVICES[d.pick([6, 3, 1])]
        base = -4.9 + 1.2 * intent + 2.3 * intent**2 + 0.5 * returning + device_effect
        base += 0.3 * d.normal()
        weights: list[float] = [c[1] for c in LONG]
        weights[4] *= 1 + 2 * intent
        weights[5] *= 2.0 if returning else 0.5
        weights[11] = 0.5 + 70 * sigmoid((intent - 0.6) * 14)
        end = EPOCH + 60 * DAY + int(d.u() * 30 * DAY)
        span = (3 + 27 * d.u()) * DAY
        raw = []
        for _ in range(min(20, 1 + int(d.exp() * (5 + 3 * intent)))):
            c = d.pick(weights)
            age = 1 + int(span * d.u() ** LONG[c][5])
            if d.u() >= a.withhold:
                raw.append((end - age, c, 2.0 ** (-age / DAY / LONG[c][3])))
        raw.sort()
        stock: dict[int, float] = {}
        for _, c, w in raw:
            stock[c] = stock.get(c, 0.0) + w
        touches = []
        for t, c, w in raw:
            name, _, strength, _, cap, _ = LONG[c]
            term = strength * cap * -math.expm1(-stock[c] / cap)
            touches.append((t, name, term * w / stock[c]))
        p = sigmoid(base + sum(t[2] for t in touches))
        js.append(
            dict(
                touches=touches,
                end=end,
                controls=[intent, returning, device],
                converted=d.u() < p,
                caused=1 - sigmoid(base) / p,
                amount=round(math.exp(4 + 0.5 * d.normal()), 2),
            )
        )
    return js, [c[0] for c in LONG], ["intent", "returning", "device"]


def main() -> None:
    p = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    p.add_argument("scenario", choices=["two-touch", "long"])
    p.add_argument("--out", required=True, help="prefix of the three output files")
    p.add_argument("--journeys", type=int, default=100000)
    p.add_argument("--seed", type=int, default=1)
    p.add_argument("--last-touch-boost", type=float, default=1.5, help="two-touch only")
    p.add_argument("--betas", choices=sorted(TWO_BETAS), default="notebook", help="two-touch only")
    p.add_argument(
        "--withhold",
        type=float,
        default=0.0,
        help="chance that each touch is held back at random (neither shown nor logged)",
    )
    p.add_argument(
        "--baseline-shift",
        type=float,
        default=0.0,
        help="two-touch only: move this much from the intercept into every last touch; "
        "OUT.csv stays byte for byte the same while the truth changes",
    )
    a = p.parse_args()
    if (
        a.journeys < 10
        or not 0 <= a.withhold < 1
        or a.last_touch_boost <= 0
        or a.baseline_shift < 0
    ):
        p.error("need journeys >= 10, 0 <= withhold < 1, boost > 0 and shift >= 0")
    if a.baseline_shift and (a.withhold or a.scenario != "two-touch"):
        p.error("--baseline-shift needs two-touch without --withhold")
    js, channels, controls = (two_touch if a.scenario == "two-touch" else long_journeys)(
        a, Draw(a.seed)
    )

    share, caused, credited = dict.fromkeys(channels, 0.0), dict.fromkeys(channels, 0.0), 0
    with (
        open(a.out + ".csv", "w", newline="") as f,
        open(a.out + ".truth.csv", "w", newline="") as g,
    ):
        rows, truth = csv.writer(f, lineterminator="\n"), csv.writer(g, lineterminator="\n")
        rows.writerow(
            ["journey_id", "time", "channel", "converted", "value", "end_time"] + controls
        )
        truth.writerow(["journey_id", "touch", "channel", "credit", "incremental"])
        for i, j in enumerate(js):
            tail = [int(j["converted"]), j["amount"] if j["converted"] else 0, stamp(j["end"])] + j[
                "controls"
            ]
            for t, name, _ in j["touches"] or [(j["end"], "", 0)]:
                rows.writerow([i, stamp(t), name] + tail)
            if j["converted"] and j["touches"]:
                credited += 1
                total = sum(t[2] for t in j["touches"])
                for k, (_, name, term) in enumerate(j["touches"]):
                    truth.writerow(
                        [i, k, name, f"{term / total:.9f}", f"{j['caused'] * term / total:.9f}"]
                    )
                    share[name] += term / total
                    caused[name] += j["caused"] * term / total
    conversions = sum(j["converted"] for j in js)
    all_caused = sum(caused.values())
    summary = dict(
        parameters={k: v for k, v in vars(a).items() if k != "out"},
        touches=sum(len(j["touches"]) for j in js),
        conversions=conversions,
        credited_conversions=credited,
        incremental_fraction=round(all_caused / max(1, conversions), 6),
        channel_share={c: round(s / max(1, credited), 6) for c, s in share.items()},
        incremental_share={c: round(s / (all_caused or 1), 6) for c, s in caused.items()},
    )
    with open(a.out + ".truth.json", "w") as f:
        json.dump(summary, f, indent=1)
        f.write("\n")


if __name__ == "__main__":
    main()
