// Command slowserver serves the working folder on 127.0.0.1, with 20 ms added to
// each request. It prints its URL, and then for each line of input, how many
// requests came since the last. It is in Go to leave the cores to what is timed.
package main

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"time"
)

func main() {
	var requests atomic.Int64
	files := http.FileServer(http.Dir("."))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		time.Sleep(20 * time.Millisecond)
		files.ServeHTTP(w, r)
	}))
	fmt.Println(server.URL)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Println(requests.Swap(0))
	}
}
