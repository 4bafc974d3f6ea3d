package text

import (
	_ "embed" // for the word lists
	"iter"
	"strings"
)

//go:embed lists/words.txt
var wordList string

// A class is a set of parts that a word can play.
type class uint32

const (
	determiner class = 1 << iota
	pronoun
	subject // stands before a verb
	preposition
	auxiliary
	otherStop
	noun // in spite of its ending or its stem
	verb
	adjective
	vague  // says nothing of a text's subject
	common // says little
	date

	// The rest guide the search for phrases, and leave a word's weight as it is.
	number
	action    // a verb that says something of the subject
	either    // a verb or a noun
	command   // a verb at the start of a sentence, and otherwise a noun
	describer // an adjective that can open a phrase
	proper    // a name, even at the start of a sentence

	stop = determiner | pronoun | subject | preposition | auxiliary | otherStop
	// exact classes are looked up by the word, and the others by its stem.
	exact = stop | noun | number | describer | proper
)

var classNames = map[string]class{
	"determiner": determiner, "pronoun": pronoun, "subject": subject, "preposition": preposition, "stop": otherStop,
	"noun": noun, "verb": verb, "adjective": adjective, "vague": vague, "common": common, "date": date | vague,
	"auxiliary": auxiliary, "number": number, "action": action, "either": either, "command": command,
	"describer": describer, "proper": proper,
}

// A classTable gives the class of a hash.
type classTable struct {
	index   Index
	classes []class
}

func (t *classTable) add(hash uint32, c class) {
	at := t.index.Add(hash)
	if at == len(t.classes) {
		t.classes = append(t.classes, 0)
	}
	t.classes[at] |= c
}

func (t *classTable) of(hash uint32) class {
	if at := t.index.Find(hash); at >= 0 {
		return t.classes[at]
	}
	return 0
}

var wordClasses, stemClasses = func() (words, stems classTable) {
	for name, list := range Lists(wordList) {
		c := classNames[name]
		for word := range strings.FieldsSeq(list) {
			if c&exact != 0 {
				words.add(hashWord([]byte(word)), c)
			} else {
				stems.add(hashWord(stem([]byte(word))), c)
			}
		}
	}
	return words, stems
}()

// Lists yields the name and the list of each "name: list" line of a file. # starts a comment line.
func Lists(file string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for line := range strings.Lines(file) {
			if name, list, ok := strings.Cut(line, ":"); ok && line[0] != '#' && !yield(name, strings.TrimSpace(list)) {
				return
			}
		}
	}
}

// classify returns the hash of a word's stem and the word's class.
func classify(word string) (term uint32, c class) {
	var buf [32]byte
	lower := appendLower(buf[:0], word)
	term = hashWord(lower)
	if c = wordClasses.of(term); c&stop != 0 {
		return term, c
	}
	if len(lower) == 1 || isDigit(word[0]) && isDigit(word[len(word)-1]) {
		c |= vague
	}
	term = hashWord(stem(lower))
	if c&noun != 0 {
		return term, c | stemClasses.of(term)&^(verb|action)
	}
	return term, c | stemClasses.of(term)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// weight says how much a word of this class tells of a text's subject.
func (c class) weight() float32 {
	switch {
	case c&stop != 0:
		return 0
	case c&(verb|adjective|vague) != 0:
		return 0.25
	case c&common != 0:
		return 0.6
	}
	return 1
}
