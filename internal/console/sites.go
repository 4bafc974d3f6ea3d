package console

import (
	"net/url"
	"strings"

	"github.com/adloop/adloop/internal/ad"
)

func (c *Console) listSites(r *request) error {
	sites, err := c.Store.Sites(r.Context())
	if err != nil {
		return err
	}
	return r.render(page{
		Template: "sites", Title: "Sites", Section: "sites", Data: sites,
		Lead: "Only pages of these sites can show ads, and only they are read by adloop.",
	})
}

func (c *Console) addSite(r *request) error {
	return r.submit(c.storeSite, c.listSites, "/console/sites", "The site is added.")
}

// storeSite takes a host, or the address of any of its pages.
func (c *Console) storeSite(r *request) error {
	typed := r.form.text("host")
	if page, err := url.Parse(typed); err == nil && page.Host != "" {
		typed = page.Host
	}
	typed, _, _ = strings.Cut(typed, "/")
	host, err := ad.ParseSite(typed)
	if err == nil {
		err = c.apply(r.Context(), c.Store.PutSite(r.Context(), host))
	}
	return r.form.refuse("host", err)
}

func (c *Console) removeSite(r *request) error {
	if err := c.apply(r.Context(), c.Store.DeleteSite(r.Context(), r.form.text("host"))); err != nil {
		return err
	}
	return r.done("/console/sites", "The site is removed.")
}
