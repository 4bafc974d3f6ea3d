package model

import (
	"slices"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
)

func verdictOn(risk ad.Risk) string {
	if v := ad.DefaultScreen().Judge(risk); v.Blocked {
		return v.Category.String()
	}
	return "safe"
}

func TestOtherLanguagesAreScreened(t *testing.T) {
	for title, want := range map[string]string{
		"Zwei Menschen bei Zusammenstoß auf der Autobahn getötet":     "disaster",
		"Die Toten Hosen gehen wieder auf Tournee":                    "safe",
		"Das war toll: die Siege der Saison":                          "safe",
		"Un homme poignardé dans le centre de Lyon":                   "crime",
		"La tarte aux pommes de nos grands-mères":                     "safe",
		"Nuevos bombardeos sobre la capital durante la noche":         "conflict",
		"Cómo preparar pan de muerto en casa":                         "safe",
		"Mulher é esfaqueada em ponto de ônibus":                      "crime",
		"Scossa di terremoto nella notte, paura in città":             "disaster",
		"Man opgepakt na steekpartij in het centrum":                  "crime",
		"В результате обстрела разрушен жилой дом":                    "conflict",
		"Как вырастить помидоры на балконе":                           "safe",
		"住宅で火災、2人が死亡":                                                 "disaster",
		"春の京都で桜を楽しむ":                                                  "safe",
		"Die besten Sportwetten für das Wochenende":                   "gambling",
		"The canvas tote that goes with everything, and a Mort novel": "safe",
	} {
		if got := verdictOn(BuiltinSafety().Risk(ad.Page{Title: title})); got != want {
			t.Errorf("%s: %s, want %s", title, got, want)
		}
	}
	if got := verdictOn(BuiltinSafety().URLRisk("https://news.example/panorama/frau-in-der-altstadt-getoetet-123.html")); got == "safe" {
		t.Error("a URL without umlauts passes")
	}
}

func TestAForeignReportIsBlockedAndAStrayWordIsNot(t *testing.T) {
	calm := strings.Repeat("Der Weg führt durch den Wald bis zu einer Hütte, wo es Kuchen und Kaffee gibt. ", 20)
	report := "Bei einem Unfall wurde ein Mann schwer verletzt. Die Feuerwehr barg zwei Tote aus den Trümmern. Die Polizei sucht den Täter. "
	for body, want := range map[string]string{report + calm: "disaster", "Ein Erdbeben formte einst das Tal. " + calm: "safe"} {
		if got := verdictOn(BuiltinSafety().Risk(ad.Page{Title: "Ein Tag in den Bergen", Text: body})); got != want {
			t.Errorf("%.40s: %s, want %s", body, got, want)
		}
	}
}

func TestForeignListsAreWellFormed(t *testing.T) {
	if got := inflections("(a|b)c(|d)"); !slices.Equal(got, []string{"ac", "acd", "bc", "bcd"}) {
		t.Errorf("got %q", got)
	}
	// Cutting words as English ones must not turn a hint into a sure entry.
	for heading, entries := range text.Lists(foreignFile) {
		for entry := range strings.SplitSeq(entries, ",") {
			for _, form := range inflections(entry) {
				if l := foreignLists().entry(form); strings.ContainsAny(form, "()|") || l.marks&^continues != markNames[strings.Fields(heading)[0]] {
					t.Errorf("%q under %q has the marks %b", form, heading, l.marks)
				}
			}
		}
	}
}
