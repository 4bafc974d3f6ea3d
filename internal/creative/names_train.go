//go:build ignore

// This program writes names_learned.txt, which sorts the stems of English by how WordNet 3.0 uses them.
// A stem is "ordinary" if WordNet's entries, definitions and examples often have it in lower case.
// It is a "place", "concrete" or "grim" if enough of its senses are, the commonest counting most.
//
//	go run names_train.go /usr/share/wordnet > names_learned.txt
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/adloop/adloop/internal/text"
)

// WordNet's lexicographer files, as in lexnames(5).
const (
	animal, artifact, body, food, location, object = "05", "06", "08", "13", "15", "17"
	person, phenomenon, plant, time, weather       = "18", "19", "20", "28", "43"
)

// The kinds of these nouns, each given as a word and the number of its sense, are grim or are pastimes.
var (
	grimKinds = strings.Fields(`ill_health:1 disorder:1 mental_illness:1 symptom:1 injury:1 growth:6 drug_of_abuse:1 medicine:2 narcotic:1
		poison:1 health_professional:1 medical_procedure:1 crime:1 criminal:1 killing:2 weapon:1 explosive:1 sexual_activity:1 genitalia:1
		monetary_unit:1 coin:1 political_orientation:1 politician:2 religionist:1 unpleasant_person:1 simpleton:1 body_waste:1`)
	pastimeKinds = strings.Fields(`sport:1 athletic_game:1 athlete:1 journey:1 traveler:1 relative:1 dancing:1 music_genre:1 cooking:1 pastime:1`)
	rudeUsages   = strings.Fields(`obscenity:2 ethnic_slur:1 disparagement:1`)
)

// A sense is a line of a data file, as in wndb(5).
type sense struct {
	topic    string
	names    []string
	pointers map[string][]string // to nouns, by symbol
}

type tally struct{ lower, capital, place, other, all, concrete, grim float64 }

type trainer struct {
	senses map[string]sense    // by part of speech and offset
	ranked map[string][]string // the senses of each part of speech and word, commonest first
	counts map[uint32]*tally
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("give the folder that holds WordNet's data.noun")
	}
	t := trainer{map[string]sense{}, map[string][]string{}, map[uint32]*tally{}}
	for _, part := range []string{"noun", "verb", "adj", "adv"} {
		for _, line := range lines("data."+part, false) {
			t.readSense(part, line)
		}
		for _, line := range lines("index."+part, false) {
			fields := strings.Fields(line)
			n, _ := strconv.Atoi(fields[2])
			for _, offset := range fields[len(fields)-n:] {
				t.ranked[part+" "+fields[0]] = append(t.ranked[part+" "+fields[0]], part+offset)
			}
		}
	}
	for _, entry := range slices.Sorted(maps.Keys(t.ranked)) {
		t.weigh(entry)
	}
	fmt.Println("# Written by names_train.go: sorted hashes of stems, each as its distance from the one before, in base 36.")
	fmt.Println("# Learned from WordNet 3.0, whose licence follows.")
	for _, line := range lines("data.noun", true) {
		fmt.Println(strings.Join(append([]string{"#"}, strings.Fields(line)[1:]...), " "))
	}
	ordinary := func(c *tally) bool { return c.lower > 0 && 4*c.lower >= c.capital }
	t.print("ordinary", ordinary)
	t.print("place", func(c *tally) bool { return c.place > 0 && c.place >= c.other })
	t.print("concrete", func(c *tally) bool { return ordinary(c) && c.concrete > 0.4*c.all })
	t.print("grim", func(c *tally) bool { return c.grim > 0.6*c.all })
}

// lines returns the entries of a file, or else the licence at its top, which is indented.
func lines(name string, licence bool) []string {
	file, err := os.ReadFile(filepath.Join(os.Args[1], name))
	if err != nil {
		log.Fatal(err)
	}
	return slices.DeleteFunc(slices.Collect(strings.Lines(string(file))), func(line string) bool { return (line[0] == ' ') != licence })
}

func (t trainer) of(stems ...text.Stem) *tally {
	var key uint32
	for _, stem := range stems {
		key = text.Pair(key, stem.Hash)
	}
	if t.counts[key] == nil {
		t.counts[key] = &tally{}
	}
	return t.counts[key]
}

func (t trainer) readSense(part, line string) {
	head, gloss, _ := strings.Cut(line, " | ")
	fields := strings.Fields(head)
	s := sense{topic: fields[1], pointers: map[string][]string{}}
	names, _ := strconv.ParseInt(fields[3], 16, 0)
	for i := range names {
		name, _, _ := strings.Cut(fields[4+2*i], "(")
		s.names = append(s.names, name)
	}
	pointers, _ := strconv.Atoi(fields[4+2*names])
	for p := range slices.Chunk(fields[5+2*names:][:4*pointers], 4) {
		if p[2] == "n" {
			s.pointers[p[0]] = append(s.pointers[p[0]], "noun"+p[1])
		}
	}
	t.senses[part+fields[0]] = s
	for _, stem := range text.AppendStems(nil, strings.Join(s.names, " ")+" "+gloss) {
		if stem.Capital {
			t.of(stem).capital++
		} else {
			t.of(stem).lower++
		}
	}
}

// weigh adds the senses of an entry, such as "noun trail", to the tally of its stems.
func (t trainer) weigh(entry string) {
	_, name, _ := strings.Cut(entry, " ")
	stems := text.AppendStems(nil, name)
	c := t.of(stems...)
	for rank, id := range t.ranked[entry] {
		s, weight := t.senses[id], 1/float64(rank+1)
		spelling := s.names[slices.IndexFunc(s.names, func(own string) bool { return strings.EqualFold(own, name) })]
		somewhere := func(id string) bool { return slices.Contains([]string{location, object, time}, t.senses[id].topic) }
		switch {
		case spelling == name && len(stems) == 1:
			c.all += weight
			switch {
			case t.isKind(id, grimKinds), slices.ContainsFunc(s.pointers[";u"], func(id string) bool { return t.isKind(id, rudeUsages) }):
				c.grim += weight
			case slices.Contains([]string{animal, artifact, body, food, location, object, phenomenon, plant, time, weather}, s.topic), t.isKind(id, pastimeKinds):
				c.concrete += weight
			}
		case spelling == name, spelling == strings.ToUpper(spelling):
		case s.topic == person && s.pointers["@i"] != nil, s.pointers[";u"] != nil: // people and trade names
			c.other += weight
		case somewhere(id), slices.ContainsFunc(slices.Concat(s.pointers[`\`], s.pointers["#m"]), somewhere): // and "Tunisian" and "Dane"
			c.place += weight
		}
	}
}

func (t trainer) isKind(id string, kinds []string) bool {
	return slices.ContainsFunc(kinds, func(kind string) bool {
		name, number, _ := strings.Cut(kind, ":")
		return t.ranked["noun "+name][number[0]-'1'] == id
	}) || slices.ContainsFunc(t.senses[id].pointers["@"], func(above string) bool { return t.isKind(above, kinds) })
}

func (t trainer) print(kind string, belongs func(*tally) bool) {
	const perLine = 500
	var last uint32
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(t.counts)), func(key uint32) bool { return !belongs(t.counts[key]) })
	for line := range slices.Chunk(keys, perLine) {
		fmt.Print(kind, ":")
		for _, key := range line {
			fmt.Print(" ", strconv.FormatUint(uint64(key-last), 36))
			last = key
		}
		fmt.Println()
	}
}
