package bandit

import (
	"context"
	"fmt"
	"math/rand/v2"
)

// A world pays the rewards of one squad after another. Each thread has its own.
type world struct {
	*plan
	arms       []payer
	gaussian   bool  // some arm is
	unreported int   // steps
	rows       []row // lent to each squad in turn

	// Rings of the steps whose rewards are not yet delivered, the present one included.
	pulled []int
	paid   []float64

	// The state of the squad at hand.
	step, slot            int
	choices, luck         stream
	ahead                 []reign        // from the present one on
	regret, reward, share [lanes]float64 // sums over the pulls so far
}

// A payer is an arm as it stands at some step.
type payer struct {
	threshold uint64  // it pays 1 when 53 random bits are below this
	gap, best float64 // how far it is behind the best arm; 1 if not at all, else 0
	mean      float64
}

// below returns 1 if the top 53 of the random bits are below the threshold, and otherwise 0.
func below(random, threshold uint64) float64 { return float64(int64((random>>11 - threshold) >> 63)) }

func newWorld(p *plan) *world {
	// Whole cache lines, which no other thread writes to.
	ring := (min(p.Delay, p.Horizon)+1)*p.width + lanes - 1
	ring -= ring % lanes
	w := &world{plan: p, arms: make([]payer, len(p.Arms)), gaussian: p.hasGaussianArm(), pulled: make([]int, ring), paid: make([]float64, ring)}
	best := p.meanAt(p.bestAt(0), 0)
	for arm := range w.arms {
		w.place(arm, best)
	}
	return w
}

func (w *world) blankRows() []row {
	w.rows = resize(w.rows, len(w.arms))
	clear(w.rows)
	return w.rows
}

// place brings an arm up to the present step, at which the greatest mean is best.
func (w *world) place(arm int, best float64) {
	mean := w.meanAt(arm, w.step)
	p := payer{mean: mean, gap: best - mean}
	if mean >= best || tied(mean, best) {
		p.gap, p.best = 0, 1
	}
	if !w.Arms[arm].Gaussian {
		p.threshold = uint64(int64(mean * (1 << 53)))
	}
	w.arms[arm] = p
}

func (w *world) work(ctx context.Context, queue <-chan *batch) error {
	for b := range queue {
		clear(b.standings)
		for done := 0; done < b.count; done += w.width {
			if err := w.simulate(ctx, b, done, min(w.width, b.count-done)); err != nil {
				return err
			}
		}
		b.done <- struct{}{}
	}
	return nil
}

// simulate adds width more simulations to a batch that has some done.
func (w *world) simulate(ctx context.Context, b *batch, done, width int) error {
	seeds := rand.NewPCG(w.Seed, 0)
	seeds.Seed(seeds.Uint64(), uint64(b.first+done))
	w.choices, w.luck = stream(seeds.Uint64()), stream(seeds.Uint64())
	w.step, w.slot, w.ahead = 0, 0, w.reigns
	w.regret, w.reward, w.share = [lanes]float64{}, [lanes]float64{}, [lanes]float64{}
	game := w.newGame(w, width)
	for i, until := range w.steps {
		for w.step < until {
			steps := min(until-w.step, w.stride-w.unreported)
			if err := game.advance(w, steps); err != nil {
				return err
			}
			if w.unreported += steps; w.unreported == w.stride {
				w.unreported = 0
				w.pulls.Add(int64(w.stride * width))
				if ctx.Err() != nil {
					return ctx.Err()
				}
			}
		}
		now := standing{momentsOf(w.regret[:width]), momentsOf(w.reward[:width]), momentsOf(w.share[:width])}
		b.standings[i].merge(now, float64(width), float64(done+width))
	}
	return nil
}

// A game is the simulations of one world's lanes.
type game interface {
	// advance makes more pulls in each lane, and brings the world's step and sums up to date.
	advance(w *world, steps int) error
}

type squadGame struct {
	squad
	width int
}

func (g squadGame) advance(w *world, steps int) error {
	for until := w.step + steps; w.step < until; w.step++ {
		if err := w.play(g.squad, g.width); err != nil {
			return err
		}
	}
	return nil
}

// play makes one pull in each lane, and delivers the rewards that are due.
func (w *world) play(s squad, width int) error {
	arms, rewards := w.pulled[w.slot*width:][:width], w.paid[w.slot*width:][:width]
	s.selectArms(arms, &w.choices)
	if w.ahead != nil {
		w.drift(arms)
	}
	if lane := w.pay(arms, rewards); lane < width {
		return fmt.Errorf("the policy chose arm %d, but the arms are 0 to %d", arms[lane], len(w.arms)-1)
	}
	if w.gaussian {
		w.payGaussian(arms, rewards)
	}
	if w.slot++; w.slot > w.Delay {
		w.slot = 0
	}
	if w.step >= w.Delay { // the next slot is the oldest
		s.update(w.pulled[w.slot*width:][:width], w.paid[w.slot*width:][:width])
	}
	return nil
}

func (w *world) drift(arms []int) {
	if w.step > w.ahead[0].last {
		w.ahead = w.ahead[1:]
	}
	best := w.meanAt(w.ahead[0].arm, w.step)
	for _, arm := range arms {
		if uint(arm) < uint(len(w.arms)) {
			w.place(arm, best)
		}
	}
}

// pay gives the Bernoulli rewards and counts the regret. It stops at the lane of an arm that is not there.
func (w *world) pay(arms []int, rewards []float64) (lane int) {
	luck, payers, rewards := w.luck, w.arms, rewards[:len(arms)]
	for lane := range min(len(arms), lanes) {
		arm := arms[lane]
		if uint(arm) >= uint(len(payers)) {
			return lane
		}
		var random uint64
		luck, random = luck.step()
		p := &payers[arm]
		reward := below(random, p.threshold)
		rewards[lane] = reward
		w.reward[lane] += reward
		w.regret[lane] += p.gap
		w.share[lane] += p.best
	}
	w.luck = luck
	return len(arms)
}

func (w *world) payGaussian(arms []int, rewards []float64) {
	for lane, arm := range arms {
		if a := &w.Arms[arm]; a.Gaussian {
			rewards[lane] = w.arms[arm].mean + a.SD*w.luck.normal()
			w.reward[lane] += rewards[lane]
		}
	}
}
