package main

import (
	"fmt"
	"strings"

	"github.com/adloop/adloop/internal/ad"
)

func tagKeepsMarkupText(r *tagRig) {
	const markup = `"><img src=x onerror=hit=1>=1+1`
	r.campaign("shoes", `"brand":`+asJSON(markup),
		fmt.Sprintf(`"anchors":[{"text":%s,"cta":%s,"image_url":%s}]`, asJSON(markup+"<script>hit=1</script>"), asJSON(markup), asJSON(r.site.URL+"/hills.png?"+markup)))
	r.open(`<div data-adloop-placement="side" data-adloop-label="&lt;i>" style="height:250px"></div><div id="preview"></div>` + r.script())
	r.waitStates("filled")
	r.Want(`[".label", ".text", ".cta"].map(selector => part(selector).textContent)`, []string{"<i> " + markup, markup + "<script>hit=1</script>", markup})
	r.Eval(fmt.Sprintf(`adloop.preview(preview, {text: %[1]s, cta: %[1]s, brand: %[1]s, layout: %[1]s, image_url: "javascript:hit=1"})`, asJSON(markup)))
	r.Want(`[slots()[0], preview].map(host => host.shadowRoot.querySelectorAll("img,script,i").length)`, []int{1, 0})
	r.Want(`window.hit`, nil)
}

func tagWithBrokenPictures(r *tagRig) {
	for name, room := range map[string]bool{"missing": false, "late": true} {
		r.campaign("shoes", fmt.Sprintf(`"anchors":[{"text":"Shoes for every trail","image_url":"%s/%s.png"}]`, r.site.URL, name))
		r.open(r.snippet("side"))
		r.waitStates("filled")
		r.Wait(`!part("img")`)
		if !room { // on a busy machine the late one may fail in time too
			r.Want(`part(".picture")`, nil)
		}
		r.Want(`[part(".text").innerText, part(".cta")]`, []any{"Shoes for every trail", nil})
		r.wantNoShift()
	}
}

// tagLayouts previews every layout in every usual size, on a light and a dark page, and checks that nothing is cut in half.
func tagLayouts(r *tagRig) {
	ads := map[string]string{
		"plain":    `{text: "Trail shoes that grip wet rock and dry by morning", cta: "Shop now", brand: "Northwind", image_url: "/hills.png"}`,
		"bare":     `{text: "Trail shoes that grip wet rock and dry by morning", cta: "Shop now", brand: "Northwind"}`,
		"long":     `{text: "Donaudampfschifffahrtsgesellschaftskapitänsmützen " + "and many more words ".repeat(22), cta: "Find out much more about all of it today", brand: "Northwind Outdoor Equipment and Supplies International", image_url: "/hills.png"}`,
		"leftward": `{text: "أحذية مريحة لكل الطرق الجبلية، خفيفة وتدوم طويلاً!", cta: "تسوق الآن", brand: "Northwind", image_url: "/hills.png"}`,
	}
	r.Resize(1300, 900)
	r.open(`<style>:root { color-scheme: light dark } #all { display: flex; flex-wrap: wrap; gap: 16px; align-items: start }</style><div id="all"></div>` + r.script())
	for name, creative := range ads {
		r.Eval(`all.replaceChildren(); Promise.all(["card", "text", "banner"].flatMap(layout =>
			[[300, 250], [160, 400], [728, 250], [728, 90], [343, 110], [320, 90], [320, 50], [560, 20]].map(([width, height]) => {
				const host = all.appendChild(document.createElement("div"));
				return adloop.preview(host, {...` + creative + `, layout}).then(() => host.style = "width:" + width + "px;height:" + height + "px");
			}))).then(twoFrames)`)
		r.Want(`[...all.children].flatMap(host => {
			const box = host.getBoundingClientRect(), text = host.shadowRoot.querySelector(".text"), style = getComputedStyle(text);
			const lines = text.clientHeight / parseFloat(style.lineHeight), outside = [...host.shadowRoot.querySelectorAll("span")].some(span => {
				const b = span.getBoundingClientRect();
				return b.left < box.left - 1 || b.right > box.right + 1 || b.top < box.top - 1 || b.bottom > box.bottom + 1;
			});
			const whole = lines > 0.9 && Math.abs(lines - Math.round(lines)) < 0.15 && text.clientWidth > 60;
			return whole && !outside && style.direction == "`+map[bool]string{false: "ltr", true: "rtl"}[name == "leftward"]+`" ? [] :
				[[host.style.cssText, text.closest("a").dataset.layout, lines, outside].join(" ")];
		})`, []string{})
		for scheme, dark := range map[string]bool{"light": false, "dark": true} {
			r.SetDark(dark)
			r.Screenshot("tag-" + name + "-" + scheme)
			if name == "plain" {
				r.CheckAccessibility()
			}
		}
	}
	for layout, limit := range ad.LayoutLimits { // on the narrowest phone, no generated text is cut
		text := strings.Repeat("Light shoes that last on every trail. ", 4)[:limit]
		r.Want(fmt.Sprintf(`(async host => {
			host.style.width = "304px";
			await adloop.preview(host, {...%s, text: %q, layout: %q});
			await twoFrames();
			const text = host.shadowRoot.querySelector(".text");
			return text.scrollHeight - text.clientHeight < 3;
		})(all.appendChild(document.createElement("div")))`, ads["plain"], text, layout), true)
	}
	r.Want(`all.firstChild.shadowRoot.querySelector("a").href`, "")
	r.wantSeen("/v1/", 0)
}

func tagTheme(r *tagRig) {
	r.campaign("shoes")
	r.open(`<style>a, span, img { display: none !important } body { text-transform: uppercase }
		:root { --adloop-background: rgb(1, 1, 1); --adloop-color: rgb(2, 2, 2); --adloop-border: rgb(3, 3, 3); --adloop-accent: rgb(4, 4, 4);
			--adloop-accent-text: rgb(5, 5, 5); --adloop-radius: 0px; --adloop-font: serif }</style>` + r.snippet("side"))
	r.waitStates("filled")
	r.Want(`{ const [a, cta] = ["a", ".cta"].map(selector => getComputedStyle(part(selector)));
		[a.backgroundColor, a.color, a.borderColor, cta.backgroundColor, cta.color, a.borderRadius, a.fontFamily, a.display, a.textTransform] }`,
		[]string{"rgb(1, 1, 1)", "rgb(2, 2, 2)", "rgb(3, 3, 3)", "rgb(4, 4, 4)", "rgb(5, 5, 5)", "0px", "serif", "flex", "none"})
	r.Press("\t")
	r.Want(`[part("a:focus-visible") != null, getComputedStyle(part("a")).outlineStyle]`, []any{true, "solid"})
}
