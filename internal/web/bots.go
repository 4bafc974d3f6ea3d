package web

import (
	"net/http"
	"slices"
	"strings"
)

// botMarks are what crawlers, link scanners and preview fetchers call themselves. HTTP libraries
// are not among them: apps and publishers' own servers report real readers through those.
var botMarks = strings.Fields(`bot crawl spider slurp scan preview archiver lighthouse facebookexternalhit meta-external
	whatsapp/ embedly mediapartners googleother google-read google-inspection chatgpt- anthropic-ai claude- perplexity-
	pingdom proofpoint mimecast barracuda wget/ scrapy +http`)

func isBot(agent string) bool {
	if agent == "" {
		return false
	}
	agent = strings.ReplaceAll(strings.ToLower(agent), "cubot", "") // a make of phone
	return slices.ContainsFunc(botMarks, func(mark string) bool { return strings.Contains(agent, mark) })
}

// isPrefetch reports whether a browser says that no reader has asked for this yet.
func isPrefetch(h http.Header) bool {
	for _, name := range [...]string{"Sec-Purpose", "Purpose", "X-Purpose", "X-Moz"} {
		if purpose := strings.ToLower(h.Get(name)); strings.HasPrefix(purpose, "pre") { // prefetch, prerender, preview
			return true
		}
	}
	return false
}

// deviceOf tells the kind of device from a User-Agent. An iPad that asks for desktop sites passes for a desktop.
func deviceOf(agent string) string {
	has := func(mark string) bool { return strings.Contains(agent, mark) }
	switch {
	case has("iPad") || has("Tablet;") || has("Android") && !has("Mobi"):
		return "tablet"
	case has("Mobi") || has("iPhone"):
		return "mobile"
	}
	return "desktop"
}
