package console

import "strconv"

// A pager leads through a long list.
type pager struct {
	First, Last, Total int
	Previous, Next     string
}

// paginate returns the part of items that the query's page asks for.
func paginate[T any](r *request, items []T, size int) ([]T, pager) {
	query, pages := r.URL.Query(), max(1, (len(items)+size-1)/size)
	number, _ := strconv.Atoi(query.Get("page")) // anything else is the first
	number = min(max(number, 1), pages)
	at := func(n int) string {
		if n < 1 || n > pages {
			return ""
		}
		query.Set("page", strconv.Itoa(n))
		return "?" + query.Encode()
	}
	p := pager{First: (number-1)*size + 1, Last: min(number*size, len(items)), Total: len(items), Previous: at(number - 1), Next: at(number + 1)}
	return items[p.First-1 : p.Last], p
}

// pageOf is paginate for a list that is read a page at a time.
func pageOf(r *request, total, size int) pager {
	_, p := paginate(r, make([]struct{}, total), size)
	return p
}
