package attribution

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A Path is a run of channels, with the sums of the journeys that took it.
type Path struct {
	Channels            []string
	Weight, Conversions float64
}

// CommonestPaths returns the n paths with the most conversions.
func (js *Journeys) CommonestPaths(n int) []Path {
	var key []byte
	keyOf := func(j *Journey) []byte {
		key = key[:0]
		for _, t := range j.Touches {
			key = appendChannel(key, t.Channel)
		}
		return key
	}
	conversions := map[string]float64{}
	for _, j := range js.Converted().All() {
		conversions[string(keyOf(j))] += j.Conversions
	}
	keys := slices.SortedFunc(maps.Keys(conversions), func(a, b string) int {
		return cmp.Or(cmp.Compare(conversions[b], conversions[a]), strings.Compare(a, b))
	})
	paths, places := make([]Path, min(n, len(keys))), map[string]*Path{}
	for i, key := range keys[:len(paths)] {
		paths[i].Conversions, places[key] = conversions[key], &paths[i]
		for at := range len(key) / 4 {
			paths[i].Channels = append(paths[i].Channels, js.Channels[channelAt(key, at)])
		}
	}
	for _, j := range js.All() {
		if path := places[string(keyOf(j))]; path != nil {
			path.Weight += j.Weight
		}
	}
	return paths
}
