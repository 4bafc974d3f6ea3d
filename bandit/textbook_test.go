package bandit

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// A textbook is the slow and obvious version of every policy. It shares no code with them.
type textbook struct {
	name      string
	parameter float64
	rewards   [][]float64 // of each arm
	all       []float64

	logWeights, wins, losses []float64 // Exp3's; discounted Thompson sampling's
	epochs                   []float64 // UCB2's r
	owed                     []int     // the rest of its epoch
}

func newTextbook(spec Spec, arms int) *textbook {
	zeros := func() []float64 { return make([]float64, arms) }
	return &textbook{
		name: spec.family().name, parameter: spec.parameter, rewards: make([][]float64, arms),
		logWeights: zeros(), wins: zeros(), losses: zeros(), epochs: zeros(),
	}
}

func (b *textbook) each(score func(arm int, n, mean float64) float64) []float64 {
	scores := make([]float64, len(b.rewards))
	for arm, rewards := range b.rewards {
		n := float64(len(rewards))
		scores[arm] = score(arm, n, floats.Sum(rewards)/max(n, 1))
	}
	return scores
}

func onTop(scores []float64) []float64 {
	best, p := slices.Max(scores), make([]float64, len(scores))
	for i, s := range scores {
		if s == best || best-s < 1e-13 {
			p[i] = 1
		}
	}
	floats.Scale(1/floats.Sum(p), p)
	return p
}

func boltzmann(scores []float64, temperature float64) []float64 {
	floats.Scale(1/temperature, scores)
	total := floats.LogSumExp(scores)
	for i, s := range scores {
		scores[i] = math.Exp(s - total)
	}
	return scores
}

func mixed(p []float64, share float64) []float64 {
	floats.Scale(1-share, p)
	floats.AddConst(share/float64(len(p)), p)
	return p
}

func (b *textbook) tau(r float64) float64 { return math.Ceil(math.Pow(1+b.parameter, r)) }

// chances returns the probabilities of the next pull. Thompson sampling gives those after one draw.
func (b *textbook) chances(rng *rand.Rand) []float64 {
	x, t := b.parameter, float64(len(b.all))
	means := b.each(func(_ int, _, mean float64) float64 { return mean })
	optimistic := func(bonus func(arm int, n float64) float64) []float64 {
		return onTop(b.each(func(arm int, n, mean float64) float64 {
			if n == 0 {
				return math.Inf(1)
			}
			return mean + bonus(arm, n)
		}))
	}
	switch b.name {
	case "uniform":
		return mixed(means, 1)
	case "epsilon-greedy":
		return mixed(onTop(means), x)
	case "annealed-epsilon-greedy":
		return mixed(onTop(means), x/math.Log(t+math.E))
	case "softmax":
		return boltzmann(means, x)
	case "annealed-softmax":
		return boltzmann(means, x/math.Log(t+math.E))
	case "hedge":
		return boltzmann(b.each(func(_ int, n, mean float64) float64 { return n * mean }), 1/x)
	case "exp3":
		return mixed(boltzmann(slices.Clone(b.logWeights), 1), x)
	case "ucb1":
		return optimistic(func(_ int, n float64) float64 { return math.Sqrt(2 * math.Log(t) / n) })
	case "ucb2":
		if len(b.owed) > 0 {
			clear(means)
			means[b.owed[0]] = 1
			return means
		}
		return optimistic(func(arm int, _ float64) float64 {
			tau := b.tau(b.epochs[arm])
			return math.Sqrt((1 + x) * math.Log(math.E*t/tau) / (2 * tau))
		})
	case "thompson":
		return onTop(b.each(func(_ int, n, mean float64) float64 {
			law := distuv.Beta{Alpha: 1 + n*mean, Beta: 1 + n - n*mean}
			size := law.Mean()*(1-law.Mean())/(law.Variance()*x*x) - 1
			return distuv.Beta{Alpha: size * law.Mean(), Beta: size * (1 - law.Mean()), Src: rng}.Rand()
		}))
	case "discounted-thompson":
		return onTop(b.each(func(arm int, _, _ float64) float64 {
			return distuv.Beta{Alpha: 1 + b.wins[arm], Beta: 1 + b.losses[arm], Src: rng}.Rand()
		}))
	case "gaussian-thompson": // first the variance, then the mean
		overall := stat.PopVariance(b.all, nil)
		return optimistic(func(arm int, n float64) float64 {
			variance := (overall + n*stat.PopVariance(b.rewards[arm], nil)) / distuv.ChiSquared{K: n, Src: rng}.Rand()
			return x * math.Sqrt(variance/n) * rng.NormFloat64()
		})
	}
	panic("no textbook version of " + b.name)
}

func (b *textbook) choose(rng *rand.Rand) int {
	arm := int(distuv.NewCategorical(b.chances(rng), rng).Rand())
	b.pull(arm)
	return arm
}

// pull keeps UCB2's epochs, as Auer, Cesa-Bianchi and Fischer define them.
func (b *textbook) pull(arm int) {
	if b.name != "ucb2" || len(b.rewards[arm]) == 0 {
		return
	}
	for len(b.owed) == 0 {
		b.owed = slices.Repeat([]int{arm}, int(b.tau(b.epochs[arm]+1)-b.tau(b.epochs[arm])))
		b.epochs[arm]++
	}
	b.owed = b.owed[1:]
}

func (b *textbook) learn(arm int, reward float64) {
	if b.name == "exp3" {
		b.logWeights[arm] += b.parameter * reward / b.chances(nil)[arm] / float64(len(b.rewards))
	}
	floats.Scale(b.parameter, b.wins)
	floats.Scale(b.parameter, b.losses)
	b.wins[arm], b.losses[arm] = b.wins[arm]+reward, b.losses[arm]+1-reward
	b.rewards[arm], b.all = append(b.rewards[arm], reward), append(b.all, reward)
}

// slowSimulation is the slow and obvious version of Simulation.Run.
func slowSimulation(s Simulation, spec Spec) Point {
	rng := rand.New(rand.NewPCG(s.Seed, 11))
	regrets, totals, shares := make([]float64, s.Sims), make([]float64, s.Sims), make([]float64, s.Sims)
	means := make([]float64, len(s.Arms))
	for sim := range s.Sims {
		policy := newTextbook(spec, len(s.Arms))
		var arms []int
		var rewards []float64
		for step := range s.Horizon {
			for i, a := range s.Arms {
				if means[i] = a.Mean; s.DriftAt > 0 && step >= s.DriftAt {
					means[i] = s.DriftTo[i]
				} else if s.DriftTo != nil && s.DriftAt == 0 {
					means[i] += (s.DriftTo[i] - a.Mean) * float64(step) / float64(s.Horizon-1)
				}
			}
			arm := policy.choose(rng)
			reward := distuv.Bernoulli{P: means[arm], Src: rng}.Rand()
			if s.Arms[arm].Gaussian {
				reward = means[arm] + s.Arms[arm].SD*rng.NormFloat64()
			}
			if arms, rewards = append(arms, arm), append(rewards, reward); step >= s.Delay {
				policy.learn(arms[step-s.Delay], rewards[step-s.Delay])
			}
			regrets[sim] += slices.Max(means) - means[arm]
			totals[sim] += reward
			if slices.Max(means)-means[arm] < 1e-13 {
				shares[sim] += 1 / float64(s.Horizon)
			}
		}
	}
	estimate := func(x []float64) Estimate {
		mean, sd := stat.MeanStdDev(x, nil)
		return Estimate{mean, stat.StdErr(sd, float64(len(x)))}
	}
	return Point{s.Horizon, estimate(regrets), estimate(totals), estimate(shares)}
}
