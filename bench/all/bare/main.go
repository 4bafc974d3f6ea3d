// Command bare does the least that a Go program can, as a floor for bench/all.
//
//	bare               exits
//	bare serve         prints its URL, and answers a request for /N with N bytes
//	bare call URL N    makes N calls to a language model, and prints N
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
)

func main() {
	switch args := os.Args[1:]; {
	case len(args) == 1 && args[0] == "serve":
		log.Fatal(serve())
	case len(args) == 3 && args[0] == "call":
		if err := call(args[1], args[2]); err != nil {
			log.Fatal(err)
		}
	case len(args) > 0:
		log.Fatal("usage: bare [serve | call URL N]")
	}
}

func serve() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Printf("http://%s\n", listener.Addr())
	reply := make([]byte, 64<<20)
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.URL.Path[1:]) // any other path gets nothing
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = w.Write(reply[:min(max(n, 0), len(reply))])
	}))
}

func call(url, times string) error {
	n, err := strconv.Atoi(times)
	body := `{"model":"scripted","messages":[{"role":"user","content":"` + strings.Repeat("A prompt. ", 150) + `"}]}`
	for i := 0; i < n && err == nil; i++ {
		var response *http.Response
		if response, err = http.Post(url, "application/json", strings.NewReader(body)); err != nil {
			break
		}
		_, _ = io.Copy(io.Discard, response.Body)
		if err = response.Body.Close(); response.StatusCode != http.StatusOK {
			err = fmt.Errorf("%s answered %s", url, response.Status)
		}
	}
	fmt.Println(n)
	return err
}
