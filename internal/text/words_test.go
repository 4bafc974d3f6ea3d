package text

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestWords(t *testing.T) {
	for in, want := range map[string]string{
		"":                         "",
		"Don't re-run it, 2 TIMES": "don t re run it 2 times",
		"Cafe\u0301 CAFÉ":          "café café",
		"ﬁne ＷＩＤＥ hy\u00adphen":    "fine wide hyphen",
		"東京tower":                  "東 京 tower",
		"bad\xffbyte":              "bad byte",
	} {
		if got := strings.Join(Words(in), " "); got != want {
			t.Errorf("Words(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestNormalise(t *testing.T) {
	for _, same := range [][2]string{{"Don’t  WAIT!", "dont wait"}, {"Straße", "STRASSE"}, {"50% off", "50 % off."}, {"a\u200bb", "ab"}} {
		if a, b := Normalise(same[0]), Normalise(same[1]); a != b {
			t.Errorf("%q and %q differ", a, b)
		}
	}
	if Normalise("Save $5") == Normalise("Save 5%") {
		t.Error("signs were lost")
	}
}

func TestURLWords(t *testing.T) {
	for in, want := range map[string]string{
		"https://news.example/2026/03/Dozens-killed_in+flood.html?utm=x#top": "dozens killed in flood",
		"//news.example/DozensKilled/a1b2c3":                                 "dozens killed",
		"/caf%C3%A9%20tips":                                                  "café tips",
		"/100%-true%20story":                                                 "true story",
		"https://news.example":                                               "",
		"https://news.example?next=/a/b":                                     "",
		"/st.louis-floods":                                                   "st louis floods",
	} {
		if got := URLWords(in); got != want {
			t.Errorf("URLWords(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestTermsJoinTheFormsOfAWord(t *testing.T) {
	for _, forms := range []string{"bake bakes baked Baking", "run runs running", "city cities", "box boxes", "wedding weddings"} {
		if n := len(Terms(forms + " of the")); n != 1 {
			t.Errorf("%q gives %d terms", forms, n)
		}
	}
	for _, words := range []string{"new news", "hop hope", "car care", "kill killed"} {
		if n := len(Terms(words)); n != 2 {
			t.Errorf("%q gives %d terms", words, n)
		}
	}
}

func TestTopTerms(t *testing.T) {
	title, body := "Sourdough", "A good loaf takes a day. Flour matters, so buy strong flour."
	if got, want := TopTerms(title, body, 2), Terms("sourdough flour"); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got, want := TopTerms(title, body, 100), Terms(title+" "+body); !slices.Equal(got, want) {
		t.Errorf("all terms: got %v, want %v", got, want)
	}
	if got := TopTerms(title, body, -1); len(got) > 0 {
		t.Errorf("no terms: got %v", got)
	}
}

func TestIsEnglish(t *testing.T) {
	for s, want := range map[string]bool{
		"":                                      true,
		"Trail shoes":                           true,
		"A weekend in Rio de Janeiro":           true,
		"The best café in Los Angeles":          true,
		"Die besten Schuhe für den Winter":      false,
		"Les meilleures chaussures pour courir": false,
		"Los mejores zapatos para correr":       false,
		"Лучшие кроссовки":                      false,
		"冬に最適な靴":                                false,
		strings.Repeat("lorem ipsum dolor amet consectetur ", 8): false,
	} {
		if IsEnglish(s) != want {
			t.Errorf("IsEnglish(%q) = %v", s, !want)
		}
	}
	for _, p := range publicPages(t) {
		if want := p.subject != "heise" && !strings.HasPrefix(p.subject, "lemonde"); IsEnglish(p.body) != want || IsEnglish(p.title) != want {
			t.Errorf("%s: text %v, title %v", p.subject, IsEnglish(p.body), IsEnglish(p.title))
		}
	}
}

func TestIndexAgreesWithAMap(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var index Index
	positions := map[uint32]int{}
	for range 20_000 {
		hash := rng.Uint32N(5000) << rng.UintN(20) // many share their low bits, and some are 0
		want, known := positions[hash]
		if !known {
			if at := index.Find(hash); at != -1 {
				t.Fatalf("found %d at %d before it was added", hash, at)
			}
			want, positions[hash] = len(positions), len(positions)
		}
		if added, found := index.Add(hash), index.Find(hash); added != want || found != want {
			t.Fatalf("%d: added at %d and found at %d, want %d", hash, added, found, want)
		}
	}
}

func TestVocabulary(t *testing.T) {
	v := NewVocabulary([]string{"red hat", "red cap", "red cap"}, 2)
	// The words are red, cap and "red cap", with scikit-learn's smoothed IDF: 1 + ln((1+n)/(1+df)).
	rare := 1 + math.Log(4.0/3)
	length := math.Sqrt(1 + 2*rare*rare)
	f := v.Features("Red cap")
	for i, want := range []float64{1 / length, rare / length, rare / length} {
		if math.Abs(float64(f.Value[i])-want) > 1e-6 {
			t.Errorf("value %d is %v, want %v", i, f.Value[i], want)
		}
	}
	if f := v.Features("hut"); len(f.Index) > 0 {
		t.Errorf("unknown text has features %v", f)
	}
	if again, ok := VocabularyFromParts(v.Parts()); !ok || !slices.Equal(again.Features("Red cap").Value, f.Value) {
		t.Error("the vocabulary changed when stored")
	}
	if _, ok := VocabularyFromParts([]uint32{1, 1}, []float32{1, 1}); ok {
		t.Error("repeated hashes were accepted")
	}
}

func TestWordListsAreWellFormed(t *testing.T) {
	for name := range Lists(wordList) {
		if classNames[name] == 0 {
			t.Errorf("%q is not a class", name)
		}
	}
	if n := len(Subjects()); n > maxSubjects {
		t.Errorf("%d subjects do not fit", n)
	}
}

func FuzzText(f *testing.F) {
	for _, s := range []string{"", "a-", "İ's ǅ-ß", "in X’s\u00ad-\xff", "Plant bulbs. In Éire, SUVs", "/%zz/AbCd.e", "ﷺ ﷺ er est"} {
		f.Add(s, s)
	}
	f.Fuzz(func(t *testing.T, title, body string) {
		if words, stems := Words(body), AppendStems(nil, body); len(words) != len(stems) {
			t.Errorf("%d words but %d stems", len(words), len(stems))
		}
		v := Embed(title, body)
		if square := cosine(v, v); square != 0 && !(math.Abs(square-1) < 1e-4) {
			t.Errorf("the embedding's square is %v", square)
		}
		for _, phrase := range KeyPhrases(title, body, 5) {
			checkPhrase(t, phrase)
		}
		if !utf8.ValidString(URLWords(title)) || !utf8.ValidString(Normalise(title)) {
			t.Error("the result is not UTF-8")
		}
	})
}
