package bandit

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Spec is a built-in policy's name and parameter. The zero Spec is uniform.
type Spec struct {
	index     int // in families
	parameter float64
}

// A family is the policies of one name.
type family struct {
	name    string
	takes   *parameter
	example float64 // of the parameter, for errors
	usual   float64

	formula func(parameter float64) formula // nil if it cannot serve campaigns
	policy  func(m *memory, parameter float64) Policy
	squad   func(blank []row, parameter float64) squad // a faster way to simulate it, or nil

	unitRewards bool // rewards must be from 0 to 1
	cumulative  bool // it ranks arms by their sums, so a new arm cannot start from 0
}

// A parameter says what number may follow a name.
type parameter struct {
	want        string
	least, most float64
	unspoken    bool // the usual value is not written
}

const aboveZero, unbounded = math.SmallestNonzeroFloat64, math.MaxFloat64

var (
	takesEpsilon     = &parameter{want: "epsilon must be a number from 0 to 1", most: 1}
	takesTemperature = &parameter{want: "the temperature must be a number above 0", least: aboveZero, most: unbounded}
	takesSpread      = &parameter{want: "the spread must be a number above 0", least: aboveZero, most: unbounded, unspoken: true}
	takesAlpha       = &parameter{want: "alpha must be a number from 0.000001 to 1", least: 1e-6, most: 1}
	takesGamma       = &parameter{want: "gamma must be a number above 0 and at most 1", least: aboveZero, most: 1}
	takesRate        = &parameter{want: "the learning rate must be a number above 0", least: aboveZero, most: unbounded}
	takesDiscount    = &parameter{want: "the discount must be a number above 0 and at most 1", least: aboveZero, most: 1}
)

var families = []family{
	{name: "uniform", policy: newUniform, formula: func(float64) formula { return uniform{} }},
	{name: "epsilon-greedy", takes: takesEpsilon, usual: 0.1, example: 0.1, policy: newGreedy, formula: func(x float64) formula { return epsilonGreedy{x} }},
	{name: "softmax", takes: takesTemperature, usual: 0.05, example: 0.05, policy: newSoftmax, squad: newSoftmaxSquad, formula: func(x float64) formula { return softmax{x} }},
	{name: "ucb1", policy: newUCB1, squad: newUCB1Squad, formula: func(float64) formula { return ucb1{} }},
	{name: "thompson", takes: takesSpread, usual: 1, example: 0.4, policy: newThompson, formula: func(x float64) formula { return thompson{x} }, unitRewards: true},
	{name: "annealed-epsilon-greedy", takes: takesEpsilon, usual: 1, example: 0.5, policy: newAnnealedGreedy},
	{name: "annealed-softmax", takes: takesTemperature, usual: 1, example: 0.2, policy: newAnnealedSoftmax},
	{name: "ucb2", takes: takesAlpha, usual: 0.1, example: 0.1, policy: newUCB2},
	{name: "exp3", takes: takesGamma, usual: 0.1, example: 0.1, policy: newExp3, unitRewards: true, cumulative: true},
	{name: "hedge", takes: takesRate, usual: 0.1, example: 0.1, policy: newHedge, cumulative: true},
	{name: "gaussian-thompson", takes: takesSpread, usual: 1, example: 0.4, policy: newGaussianThompson},
	{name: "discounted-thompson", takes: takesDiscount, usual: 0.999, example: 0.999, policy: newDiscountedThompson, unitRewards: true},
}

const servingNames = "uniform, epsilon-greedy:0.1, softmax:0.05, ucb1, thompson or thompson:0.4"

// ParseSpec reads the name of a policy, in any letter case. The parameter may be left out:
//
//	uniform
//	epsilon-greedy:0.1          ε, from 0 to 1
//	softmax:0.05                the temperature, in units of the score
//	ucb1
//	thompson:1                  the spread, which multiplies each posterior's deviation
//	annealed-epsilon-greedy:1   ε at the start; after t rewards it is divided by ln(t + e)
//	annealed-softmax:1          the temperature at the start, likewise
//	ucb2:0.1                    α: each epoch adds this share to an arm's pulls
//	exp3:0.1                    γ, the share of pulls that is spread evenly
//	hedge:0.1                   the learning rate
//	gaussian-thompson:1         the spread
//	discounted-thompson:0.999   what each reward leaves of the earlier counts
func ParseSpec(text string) (Spec, error) {
	return parse(text, func() string {
		var names []string
		for _, f := range families {
			names = append(names, f.name)
		}
		return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
	})
}

// Parse reads a rule: uniform, epsilon-greedy, softmax, ucb1 or thompson, written as for [ParseSpec].
// The other policies need a history of rewards that an [Arm] does not hold, and are refused.
func Parse(text string) (Rule, error) {
	spec, err := parse(text, func() string { return servingNames })
	if err != nil {
		return nil, err
	}
	f := spec.family()
	if f.formula == nil {
		return nil, fmt.Errorf("%q can be simulated but cannot serve campaigns: use %s", text, servingNames)
	}
	return namedRule{f.formula(spec.parameter), spec}, nil
}

func parse(text string, names func() string) (Spec, error) {
	name, number, given := strings.Cut(strings.ToLower(text), ":")
	name = strings.Join(strings.Fields(strings.ReplaceAll(name, "_", " ")), "-")
	index := familyIndex(name)
	if index < 0 {
		return Spec{}, fmt.Errorf("%q is not a policy: use %s", text, names())
	}
	f := &families[index]
	if !given {
		return Spec{index, f.usual}, nil
	} else if f.takes == nil {
		return Spec{}, fmt.Errorf("%q is not a policy: %s takes no parameter", text, name)
	}
	x, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || !(f.takes.least <= x && x <= f.takes.most) {
		return Spec{}, fmt.Errorf("%q is not a policy: %s, as in %s", text, f.takes.want, Spec{index, f.example})
	}
	return Spec{index, math.Abs(x)}, nil
}

func familyIndex(name string) int {
	return slices.IndexFunc(families, func(f family) bool { return f.name == name })
}

func (s Spec) family() *family { return &families[s.index] }

// String returns the policy as ParseSpec reads it, with its parameter.
func (s Spec) String() string {
	f := s.family()
	if f.takes == nil || f.takes.unspoken && s.parameter == f.usual {
		return f.name
	}
	return f.name + ":" + strconv.FormatFloat(s.parameter, 'g', -1, 64)
}
