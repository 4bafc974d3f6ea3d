package bandit

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Parse reads a rule, in any letter case:
//
//	uniform
//	epsilon-greedy[:ε]      ε from 0 to 1; 0.1 by default
//	softmax[:temperature]   in units of the score, above 0; 0.05 by default
//	ucb1
//	thompson[:spread]       multiplies each posterior's deviation, above 0; 1 by default
func Parse(spec string) (Rule, error) {
	name, parameter, given := strings.Cut(strings.ToLower(spec), ":")
	name = strings.Join(strings.Fields(strings.ReplaceAll(name, "_", " ")), "-")
	number := func(usual float64) float64 {
		if !given {
			return usual
		}
		x, err := strconv.ParseFloat(strings.TrimSpace(parameter), 64)
		if err != nil || math.IsInf(x, 0) {
			return math.NaN()
		}
		return x
	}
	var want string
	switch name {
	case "uniform":
		if !given {
			return uniform{}, nil
		}
		want = "uniform takes no parameter"
	case "ucb1":
		if !given {
			return ucb1{}, nil
		}
		want = "ucb1 takes no parameter"
	case "epsilon-greedy":
		if epsilon := number(0.1); 0 <= epsilon && epsilon <= 1 {
			return epsilonGreedy{math.Abs(epsilon)}, nil
		}
		want = "epsilon must be a number from 0 to 1, as in epsilon-greedy:0.1"
	case "softmax":
		if temperature := number(0.05); temperature > 0 {
			return softmax{temperature}, nil
		}
		want = "the temperature must be a number above 0, as in softmax:0.05"
	case "thompson":
		if spread := number(1); spread > 0 {
			return thompson{spread}, nil
		}
		want = "the spread must be a number above 0, as in thompson:0.4"
	default:
		want = "use uniform, epsilon-greedy:0.1, softmax:0.05, ucb1, thompson or thompson:0.4"
	}
	return nil, fmt.Errorf("%q is not a policy: %s", spec, want)
}

func spell(name string, parameter float64) string {
	return name + ":" + strconv.FormatFloat(parameter, 'g', -1, 64)
}
