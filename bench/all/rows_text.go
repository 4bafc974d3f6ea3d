package main

import (
	"fmt"
	"strings"

	"github.com/adloop/adloop/bench/internal/sitedata"
	"github.com/adloop/adloop/internal/openai/openaitest"
	"github.com/adloop/adloop/internal/sim"
)

const shoesAnchor = "Shoes for every trail"

// word is one of 50,000 made-up ones, so that texts have as many rare words as real ones do.
func (s sheet) word() (word string) {
	const consonants, vowels = "bdfgklmnprstv", "aeiou"
	for n := 65 + s.skewed(50_000); n > 0; n /= 65 {
		word += string([]byte{consonants[n%13], vowels[n%5]})
	}
	return word
}

// story has about 300 words.
func (s sheet) story() (title, text string) {
	var paragraphs []string
	for range 4 {
		page, _ := sim.NewsArticle(s.Rand)
		title = page.Title
		paragraphs = append(paragraphs, strings.ReplaceAll(page.Text, "\n", " "),
			fmt.Sprintf("The %s of %s was with the %s, and they said that the %s had a %s for their %s.", s.word(), s.word(), s.word(), s.word(), s.word(), s.word()))
	}
	return title, strings.Join(paragraphs, " ")
}

func articleRow(s sheet, i int) {
	title, text := s.story()
	unsafe := s.flip(0.2)
	if unsafe == 1 {
		title, text = "Earthquake kills dozens in "+s.word(), sitedata.UnsafeText+" "+text
	}
	s.row("%s,%q,%q,%d", sitedata.ArticleURL(i), title, text, unsafe)
}

// writePage makes an article of 20 paragraphs, with as many blocks of links around it.
func writePage(t *trial, name string) error {
	return writeSheet(t, name, func(s sheet) {
		var links, paragraphs strings.Builder
		for range t.size.of(20) {
			title, text := s.story()
			paragraphs.WriteString("<p>" + text + "</p>\n")
			links.WriteString("<ul>" + strings.Repeat(`<li class="teaser"><a href="/`+s.word()+`">`+title+"</a></li>", 30) + "</ul>\n")
		}
		s.row("<!doctype html><html lang=en><title>A guide to the week</title><nav>%s</nav><article>%s</article>", &links, &paragraphs)
	})
}

func guideRow(s sheet, i int) {
	title, text := openaitest.Article(i)
	s.row("%s,%q,%q", sitedata.ArticleURL(i), title, text)
}

// labelRow is a verdict of the reviewer whose taste the scripted language model can learn.
func labelRow(s sheet, _ int) {
	article, approved, note := s.IntN(180), s.flip(1.0/3), ""
	if approved == 0 {
		note = openaitest.Note
	}
	title, _ := openaitest.Article(article)
	s.row("%s,%d,Northwind,%s,%s", openaitest.Edit(shoesAnchor+" "+s.word(), article, approved == 1, s.Rand), approved, title, note)
}

func campaignRows(s sheet, i int) {
	for j := range anchors {
		page, _ := sim.NewsArticle(s.Rand)
		s.row("c%d,Brand %d,https://example.com/,%s %d for {topic|you},Read more", i, i, page.Title, j)
	}
}

const headlines, testViews = 4, 12_000

func testRows(s sheet, i int) {
	for j := range headlines {
		page, _ := sim.NewsArticle(s.Rand)
		s.row("t%d,%s and %s %d,%d,%d", i, page.Title, s.word(), j, testViews/headlines, 15+s.IntN(60))
	}
}
