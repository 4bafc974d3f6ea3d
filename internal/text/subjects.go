package text

import (
	_ "embed" // for the word lists
	"sync"
)

//go:embed lists/subjects.txt
var subjectList string

// A Subject is a field of interest, such as food or crime, with the terms that point to it.
type Subject struct {
	Name  string
	Terms []uint32
	Hash  uint32 // stands for it in the result of Weigh
}

// Subjects returns the subjects that Embed knows of. The caller must not change them.
func Subjects() []Subject { return subjects() }

var subjects = sync.OnceValue(func() (all []Subject) {
	for name, list := range Lists(subjectList) {
		all = append(all, Subject{name, Terms(list), Pair(0, uint32(len(all)))})
	}
	return all
})

// maxSubjects is the room for subjects in an embedding.
const maxSubjects = 64

// subjectOf gives the position in Subjects of the first one that lists a term.
var subjectOf = sync.OnceValue(func() map[uint32]uint8 {
	positions := map[uint32]uint8{}
	for i, s := range Subjects() {
		for _, term := range s.Terms {
			if _, listed := positions[term]; !listed {
				positions[term] = uint8(i)
			}
		}
	}
	return positions
})

// AppendSubjects appends the name of each subject that at least two of the distinct terms point to, and at least half as many as to any other.
func AppendSubjects(names []string, terms []uint32) []string {
	var votes [maxSubjects]int
	positions, most := subjectOf(), 0
	for _, term := range terms {
		if i, listed := positions[term]; listed {
			votes[i]++
			most = max(most, votes[i])
		}
	}
	for i, s := range Subjects() {
		if votes[i] >= 2 && 2*votes[i] >= most {
			names = append(names, s.Name)
		}
	}
	return names
}
