package console

// resultAccess says which roles may use each route of resultRoutes.
var resultAccess = map[string]string{
	"GET /console/{$}":                 "viewer admin",
	"GET /console/results":             "viewer admin",
	"GET /console/results/creatives":   "viewer admin",
	"GET /console/results/segments":    "viewer admin",
	"GET /console/results/placements":  "viewer admin",
	"GET /console/results/delivery":    "viewer admin",
	"GET /console/topics":              "viewer admin",
	"GET /console/blocked":             "viewer admin",
	"POST /console/blocked":            "admin",
	"GET /console/attribution":         "viewer admin",
	"POST /console/attribution":        "viewer admin",
	"GET /console/export/{table}":      "viewer admin",
	"GET /console/review":              "reviewer admin",
	"GET /console/review/{candidate}":  "reviewer admin",
	"POST /console/review/{candidate}": "reviewer admin",
	"GET /console/learning":            "viewer admin",
	"GET /console/learning/{loop}":     "viewer admin",
	"POST /console/learning/{loop}":    "admin",
	"GET /console/what-if":             "viewer admin",
	"POST /console/what-if":            "viewer admin",
	"POST /console/tasks/{id}/stop":    "viewer admin",
}
