package console

import (
	"regexp"
	"slices"
	"strings"
)

// A stretch is a run of words that an edit kept, or changed.
type stretch struct {
	Text    string
	Changed bool
}

// A wordDiff is two texts, each with the words marked that the other lacks.
type wordDiff struct{ Before, After []stretch }

// A token is a word or any other single character. Scripts without spaces go by character.
var token = regexp.MustCompile(`(?s)\p{Han}|\p{Hiragana}|\p{Katakana}|[\pL\pM\pN]+(?:['’][\pL\pM]+)*|\s+|.`)

// diffCells bounds the table of a comparison. Beyond it, all between the texts' common ends counts as changed.
const diffCells = 1 << 20

// diffWords finds the longest run of tokens that both texts have in order.
func diffWords(before, after string) wordDiff {
	a, b := token.FindAllString(before, -1), token.FindAllString(after, -1)
	keptA, keptB := make([]bool, len(a)), make([]bool, len(b))
	from, toA, toB := 0, len(a), len(b)
	for ; from < min(toA, toB) && a[from] == b[from]; from++ {
		keptA[from], keptB[from] = true, true
	}
	for ; min(toA, toB) > from && a[toA-1] == b[toB-1]; toA, toB = toA-1, toB-1 {
		keptA[toA-1], keptB[toB-1] = true, true
	}
	if (toA-from)*(toB-from) <= diffCells {
		markCommon(a[from:toA], b[from:toB], keptA[from:], keptB[from:])
	}
	return wordDiff{stretches(a, keptA), stretches(b, keptB)}
}

// markCommon counts no space as common, or spaces would outweigh the words between them.
func markCommon(a, b []string, keptA, keptB []bool) {
	width := len(b) + 1
	common := make([]int32, (len(a)+1)*width) // of a[i:] and b[j:]
	same := func(i, j int) bool { return a[i] == b[j] && !isSpace(a[i]) }
	for i := range slices.Backward(a) {
		for j := range slices.Backward(b) {
			if common[i*width+j] = max(common[(i+1)*width+j], common[i*width+j+1]); same(i, j) {
				common[i*width+j] = common[(i+1)*width+j+1] + 1
			}
		}
	}
	for i, j := 0, 0; i < len(a) && j < len(b); {
		switch {
		case same(i, j):
			keptA[i], keptB[j], i, j = true, true, i+1, j+1
		case common[(i+1)*width+j] >= common[i*width+j+1]:
			i++
		default:
			j++
		}
	}
}

func isSpace(token string) bool { return strings.TrimSpace(token) == "" }

// stretches joins tokens. A space is marked only between two marked words.
func stretches(tokens []string, kept []bool) (all []stretch) {
	for i, t := range tokens {
		changed := !kept[i]
		if isSpace(t) {
			changed = i > 0 && i+1 < len(tokens) && !kept[i-1] && !kept[i+1]
		}
		if last := len(all) - 1; last >= 0 && all[last].Changed == changed {
			all[last].Text += t
		} else {
			all = append(all, stretch{t, changed})
		}
	}
	return all
}
