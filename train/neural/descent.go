package neural

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"facerec/internal/hint"
	"facerec/train/fit"
)

// Descent holds the settings of gradient descent with momentum. Zero stands for a default.
type Descent struct {
	// Epochs is the number of passes over the rows. By default, more rows get fewer.
	Epochs int
	// Batch is the number of rows in a step.
	Batch int
	// Rate is the learning rate at the start. It falls in a straight line to zero.
	Rate float64
}

const momentum = 0.9

// withDefaults fills in what is not set. Effort is the number of epochs that 1,000 rows get.
func (d Descent) withDefaults(rows int, effort, rate float64) Descent {
	if d.Batch == 0 {
		d.Batch = 32
		if rows > 2000 {
			d.Batch = 64
		}
	}
	if d.Epochs == 0 {
		// A handful of rows still needs enough steps for the weights to get anywhere.
		forSteps := 5 * effort / float64(d.batches(rows))
		d.Epochs = int(math.Ceil(max(effort*math.Cbrt(1000/float64(rows)), forSteps)))
	}
	if d.Rate == 0 {
		d.Rate = rate
	}
	return d
}

func (d Descent) batches(rows int) int { return (rows + d.Batch - 1) / d.Batch }

// A learner is what descent trains.
type learner interface {
	// learn takes a step on some rows, and returns their summed loss from before it.
	learn(rows []int, s step) float64
	shrink(factor float32)
}

// lesson is one run of descent.
type lesson struct {
	Descent
	name string
	// rateSetting is the setting to lower if training diverges.
	rateSetting string
	rows        int
	// decay is the weight of the penalty on squared weights, which is applied once an epoch.
	decay float64
}

// teach runs all epochs, each in a new order. It refuses a result that is clearly worse than the start.
func (l lesson) teach(ctx context.Context, pupil learner, random *rand.Rand) error {
	batches := l.batches(l.rows)
	task := fit.Start(ctx, l.name, l.Epochs*batches)
	defer task.Done()
	order, size := random.Perm(l.rows), min(l.Batch, l.rows)
	var untrained float64
	for epoch := range l.Epochs {
		var loss, travelled float64
		for batch := range batches {
			if err := ctx.Err(); err != nil {
				return err
			}
			rows := order[batch*size : min(batch*size+size, l.rows)]
			rate := l.Rate * (1 - (float64(epoch)+float64(batch)/float64(batches))/float64(l.Epochs))
			loss += pupil.learn(rows, step{float32(rate / float64(size)), momentum})
			if epoch == 0 && batch == 0 {
				untrained = loss / float64(len(rows))
			}
			travelled += rate / (1 - momentum)
			task.Add(1)
		}
		limit := 1000 * (untrained + 1)
		if epoch == l.Epochs-1 {
			limit = 2 * (untrained + 1)
		}
		if loss /= float64(l.rows); !(loss <= limit) {
			return hint.Errorf(fmt.Sprintf("lower the learning rate, as in %s=%.2g", l.rateSetting, min(l.Rate/10, 0.1)),
				"%s diverged: the loss went from %.3g to %.3g in epoch %d", l.name, untrained, loss, epoch+1)
		}
		if l.decay > 0 {
			pupil.shrink(float32(math.Exp(-l.decay * travelled)))
		}
		random.Shuffle(l.rows, func(i, j int) { order[i], order[j] = order[j], order[i] })
	}
	return nil
}
