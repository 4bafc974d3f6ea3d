package openaitest

import "net/http"

// ChatHandler answers chat completions with a model, for a program that is no test.
func ChatHandler(chat func(Request) Reply) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		(&Server{script: script{chat: chat}}).handle(script.completion)(w, r) // a new one, so that no record of requests piles up
	})
}
