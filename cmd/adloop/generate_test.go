package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// generate KIND ROWS SEED FILE [random] writes a made-up table. With "random", its outcomes have nothing to do with its texts.
func generate(ts *testscript.TestScript, args []string) {
	rows, err := strconv.Atoi(args[1])
	ts.Check(err)
	seed, err := strconv.Atoi(args[2])
	ts.Check(err)
	writeFile(ts, args[3], madeUp(args[0], rows, seed, len(args) > 4))
}

func madeUp(kind string, rows, seed int, random bool) []byte {
	rng := rand.New(rand.NewPCG(uint64(seed), 0))
	pick := func(words string) string {
		choices := strings.Split(words, ",")
		return choices[rng.IntN(len(choices))]
	}
	ad := func(good int) string {
		return fmt.Sprintf("%s %s for %s", pick([]string{"Shocking miracle,Weird secret,Insane hack", "Handmade durable,Certified organic,Repairable classic"}[good]),
			pick("boots,kettles,lamps,jackets,chairs,pans,tents,desks"), pick("spring,autumn,students,families,cyclists,cooks,campers,gardeners"))
	}
	var out bytes.Buffer
	out.WriteString(map[string]string{
		"labels": "text,approved\n", "articles": "text,unsafe\n", "pairs": "winner,loser\n", "tests": "test_id,headline,impressions,clicks\n",
		"decisions": "request_id,timestamp,campaign_id,creative_text,propensity,click\n",
	}[kind])
	for i := range rows {
		side := rng.IntN(2)
		outcome := side
		if random {
			outcome = rng.IntN(2)
		}
		switch kind {
		case "labels":
			fmt.Fprintf(&out, "%s from %d euros,%d\n", ad(side), 10+rng.IntN(900), outcome)
		case "articles": // a site that keeps ads away from a subject that the built-in model finds harmless
			fmt.Fprintf(&out, "The %s is the theme of a show that opens in %s with %d guests,%d\n",
				pick([]string{"violin concerto,chess opening,garden sculpture", "whisky tasting,cigar lounge,vodka cocktail"}[side]), pick("Leeds,Lyon,Porto,Graz"), 10+rng.IntN(9000), outcome)
		case "pairs":
			fmt.Fprintf(&out, "%s in %d,%s in %[2]d\n", ad(1), 1900+i, ad(0))
		case "tests":
			fmt.Fprintf(&out, "t%d-%d,%s %[1]d-%[2]d,1000,%[4]d\nt%[1]d-%[2]d,%[5]s %[1]d-%[2]d,1000,%[6]d\n", seed, i, ad(side), 20+40*side, ad(1-side), 60-40*side)
		case "decisions":
			click := 0
			if rng.Float64() < 0.03+0.12*float64(outcome) {
				click = 1
			}
			fmt.Fprintf(&out, "r%d-%d,%d,old,%s,0.5,%d\n", seed, i, 1_600_000_000+1_000_000*seed+i, []string{"Weird secret boots", "Handmade durable boots"}[side], click)
		}
	}
	return out.Bytes()
}
