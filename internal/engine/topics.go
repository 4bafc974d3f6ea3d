package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
	"github.com/adloop/adloop/internal/vec"
)

const (
	newTopicCosine = 0.25 // an article less like every centre than this starts a topic, while there is room
	topicMemory    = 2000 // a centre follows about this many of its latest articles
)

// topics sorts articles into clusters as they come, by online k-means.
type topics struct {
	mu       sync.Mutex
	centres  []ad.TopicCentre
	sketches []vec.Sketch
}

func (t *topics) load(ctx context.Context, store Articles) error {
	centres, err := store.Topics(ctx, text.EmbedderName)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.centres, t.sketches = centres, nil
	for _, c := range centres {
		t.sketches = append(t.sketches, vec.NewSketch(c.Mean))
	}
	return nil
}

// join adds an article to the nearest topic, and returns that topic's new centre.
func (t *topics) join(article *vec.Sketch) *ad.TopicCentre {
	t.mu.Lock()
	defer t.mu.Unlock()
	nearest, cosine := 0, -2.0
	var last ad.Topic
	for i := range t.sketches {
		if c := t.sketches[i].Cosine(article); c > cosine {
			nearest, cosine = i, c
		}
		last = t.centres[i].Topic
	}
	if cosine < newTopicCosine && last < ad.MaxTopics {
		nearest = len(t.centres)
		t.centres = append(t.centres, ad.TopicCentre{Topic: last + 1, Mean: make([]float32, vec.Dims)})
		t.sketches = append(t.sketches, vec.Sketch{})
	}
	c := &t.centres[nearest]
	c.Articles++
	c.Mean = slices.Clone(c.Mean)
	for i, x := range article.Floats() {
		c.Mean[i] += (x - c.Mean[i]) / float32(min(c.Articles, topicMemory))
	}
	t.sketches[nearest] = vec.NewSketch(c.Mean)
	return new(*c)
}
