package lm

import (
	"context"
	_ "embed"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
	"github.com/adloop/adloop/internal/vec"
)

// EmbedderName returns the name that is stored with the vectors that Embed makes. That of an endpoint's
// model tells them from the model's full vectors, which a user may have imported.
func (s *Services) EmbedderName() string {
	if s == nil || s.Embedder == nil {
		return text.EmbedderName
	}
	return s.Embedder.Name() + "/256"
}

// embeddedBytes is how much of an article is embedded. It fits the 512 tokens of small models.
const embeddedBytes = 1500

// Embed returns a vector for each page, by the endpoint or, without one, by the built-in embedder.
// An ad is a page with no title.
func (s *Services) Embed(ctx context.Context, pages []ad.Page) ([]ad.Embedded, error) {
	name, embedded := s.EmbedderName(), make([]ad.Embedded, len(pages))
	if name == text.EmbedderName {
		for i, p := range pages {
			v := text.Embed(p.Title, p.Text)
			embedded[i] = ad.Embedded{Embedding: ad.Embedding{Embedder: name, Vector: v}, Sketch: vec.NewSketch(v)}
		}
		return embedded, nil
	}
	texts := make([]string, len(pages))
	for i, p := range pages {
		texts[i] = Excerpt(strings.TrimSpace(p.Title+"\n"+p.Text), embeddedBytes)
	}
	centre, err := s.findCentre(ctx)
	if err != nil {
		return nil, err
	}
	vectors, err := s.vectors(ctx, texts)
	for i, v := range vectors {
		centred := slices.Clone(v)
		for j := range centred {
			centred[j] -= centre[j]
		}
		embedded[i] = ad.Embedded{Embedding: ad.Embedding{Embedder: name, Vector: v}, Sketch: vec.NewSketch(centred).In(text.Space(name))}
	}
	return embedded, err
}

//go:embed probes.txt
var probes string

// findCentre returns the mean vector of a few articles on unrelated subjects. Many models put all texts
// close together, each at its own distance. Measured from the centre, unrelated texts have a cosine near 0 with any model.
func (s *Services) findCentre(ctx context.Context) ([]float32, error) {
	s.centring.Lock()
	defer s.centring.Unlock()
	if s.centre != nil {
		return s.centre, nil
	}
	vectors, err := s.vectors(ctx, strings.Split(strings.TrimSpace(probes), "\n\n"))
	if err != nil {
		return nil, err
	}
	s.centre = make([]float32, vec.Dims)
	for _, v := range vectors {
		for j, x := range v {
			s.centre[j] += x / float32(len(vectors))
		}
	}
	return s.centre, nil
}

// embedBatch bounds what one failure wastes, and what one call can overshoot the budget by.
const embedBatch = 64

// vectors asks the endpoint only for texts that the cache lacks, and once for each.
func (s *Services) vectors(ctx context.Context, texts []string) ([][]float32, error) {
	keys := make([]Key, len(texts))
	for i, t := range texts {
		keys[i] = keyOf("embedding", s.Embedder.Name(), t)
	}
	cached, err := s.Store.Recall(ctx, keys)
	if err != nil {
		return nil, err
	}
	packed := map[string][]byte{}
	var missing []int
	for i, t := range texts {
		if _, repeated := packed[t]; !repeated && cached[i] == nil && t != "" {
			missing = append(missing, i)
		}
		packed[t] = cached[i]
	}
	for batch := range slices.Chunk(missing, embedBatch) {
		var asked []string
		var askedKeys []Key
		for _, i := range batch {
			asked, askedKeys = append(asked, texts[i]), append(askedKeys, keys[i])
		}
		answers, err := s.askAround(ctx, asked)
		if err == nil {
			err = s.Store.Remember(ctx, askedKeys, answers, s.Now())
		}
		if err != nil {
			return nil, err
		}
		for i, t := range asked {
			packed[t] = answers[i]
		}
	}
	vectors := make([][]float32, len(texts))
	for i, t := range texts {
		vectors[i] = make([]float32, len(packed[t])/4)
		_, _ = binary.Decode(packed[t], binary.LittleEndian, vectors[i]) // there are enough bytes
	}
	return vectors, nil
}

// askAround gives a text that the endpoint fails on, while it embeds others, an empty vector.
func (s *Services) askAround(ctx context.Context, texts []string) ([][]byte, error) {
	packed, err := s.askVectors(ctx, texts)
	if !CauseOf(err).MayBeTheInput() || CauseOf(err) == Slow {
		return packed, err
	} else if _, probeErr := s.askVectors(ctx, []string{"Is the endpoint up?"}); probeErr != nil {
		return nil, err
	}
	if len(texts) == 1 {
		if packed, err = s.askVectors(ctx, texts); CauseOf(err).MayBeTheInput() {
			return [][]byte{{0}}, nil
		}
		return packed, err
	}
	first, err := s.askAround(ctx, texts[:len(texts)/2])
	if err != nil {
		return nil, err
	}
	second, err := s.askAround(ctx, texts[len(texts)/2:])
	return append(first, second...), err
}

func (s *Services) askVectors(ctx context.Context, texts []string) (packed [][]byte, err error) {
	err = s.charge(ctx, Account{Purpose: ad.ForEmbedding}, int64(len(strings.Join(texts, ""))/bytesPerToken), func() (ad.Usage, error) {
		vectors, usage, err := s.Embedder.Embed(ctx, texts)
		for _, v := range vectors {
			bytes, _ := binary.Append([]byte{}, binary.LittleEndian, fold(v)) // its size is fixed
			packed = append(packed, bytes)
		}
		return usage, err
	})
	return packed, err
}

// fold returns a unit vector of vec.Dims dimensions. A longer one is added onto itself with mixed signs,
// which keeps angles whether or not its model put what matters most first. A shorter one is padded.
func fold(v []float32) []float32 {
	folded := make([]float32, vec.Dims)
	for i, x := range v {
		if i >= vec.Dims && bits.OnesCount32(uint32(i)*0x9e3779b1)%2 == 1 {
			x = -x
		}
		folded[i%vec.Dims] += x
	}
	square := 0.0
	for _, x := range folded {
		square += float64(x) * float64(x)
	}
	for i := range folded {
		folded[i] /= float32(math.Sqrt(max(square, 1e-30)))
	}
	return folded
}
