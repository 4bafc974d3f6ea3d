//go:build ignore

// This program writes names_learned.txt: the stems that English usually writes in lower case, and
// those that name a place or a time. It counts how each is written in the
// entries, definitions and examples of WordNet 3.0.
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

type tally struct{ lower, capital, place, other int }

type tallies map[uint32]tally

func main() {
	if len(os.Args) != 2 {
		log.Fatal("give the folder that holds WordNet's data.noun")
	}
	counts := tallies{}
	for _, part := range []string{"noun", "verb", "adj", "adv"} {
		file, err := os.ReadFile(filepath.Join(os.Args[1], "data."+part))
		if err != nil {
			log.Fatal(err)
		}
		for line := range strings.Lines(string(file)) {
			if head, gloss, ok := strings.Cut(line, " | "); ok {
				counts.addSense(strings.Fields(head))
				counts.addText(gloss)
			}
		}
	}
	fmt.Println("# Written by names_train.go: sorted hashes of stems, each as its distance from the one before, in base 36.")
	fmt.Println("# Learned from WordNet 3.0, copyright 2006 by Princeton University. NOTICE has its licence.")
	counts.print("ordinary", func(t tally) bool { return t.lower > 0 && 4*t.lower >= t.capital })
	counts.print("place", func(t tally) bool { return t.place > 0 && t.place >= t.other })
}

func (c tallies) addText(s string) {
	for _, stem := range text.AppendStems(nil, s) {
		t := c[stem.Hash]
		if stem.Capital {
			t.capital++
		} else {
			t.lower++
		}
		c[stem.Hash] = t
	}
}

// addSense counts the names of one sense. Its fields are described in wndb(5).
func (c tallies) addSense(fields []string) {
	const location, object, person, time = "15", "17", "18", "28"
	topic, instance := fields[1], slices.Contains(fields, "@i")
	names, _ := strconv.ParseInt(fields[3], 16, 0)
	for i := range names {
		name, _, _ := strings.Cut(strings.ReplaceAll(fields[4+2*i], "_", " "), "(")
		if c.addText(name); name == strings.ToLower(name) || name == strings.ToUpper(name) {
			continue
		}
		var key uint32
		for _, stem := range text.AppendStems(nil, name) {
			key = text.Pair(key, stem.Hash)
		}
		t := c[key]
		switch {
		case topic == location, topic == object, topic == time:
			t.place++
		case topic == person && instance, slices.Contains(fields, ";u"): // people and trade names
			t.other++
		}
		c[key] = t
	}
}

func (c tallies) print(kind string, belongs func(tally) bool) {
	const perLine = 500
	var last uint32
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(c)), func(key uint32) bool { return !belongs(c[key]) })
	for line := range slices.Chunk(keys, perLine) {
		fmt.Print(kind, ":")
		for _, key := range line {
			fmt.Print(" ", strconv.FormatUint(uint64(key-last), 36))
			last = key
		}
		fmt.Println()
	}
}
