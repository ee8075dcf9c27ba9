package storagetest

import (
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
)

// Trouble is what a [Proxy] does to a request.
type Trouble int

// The troubles.
const (
	None      Trouble = iota
	Busy              // answer 503
	Deny              // answer 403
	Stall             // say nothing
	Lose              // pass the request on, and drop the answer
	CutBody           // send half of the answer, and hang up
	StallBody         // send half of the answer, and no more
)

// Proxy stands before an HTTP server, and spoils some requests.
type Proxy struct {
	URL string

	target    *url.URL
	transport http.Transport
	requests  atomic.Int64
	plan      atomic.Pointer[func(n int, r *http.Request) Trouble]
}

// NewProxy starts a proxy on 127.0.0.1 for the length of a test.
func NewProxy(t testing.TB, target string) *Proxy {
	p := &Proxy{transport: http.Transport{DisableCompression: true}}
	var err error
	if p.target, err = url.Parse(target); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(p)
	// A stall ends with the test. The server need not notice that its client has
	// gone: it stops watching once a further request waits on the connection.
	server.Config.BaseContext = func(net.Listener) context.Context { return t.Context() }
	server.Start()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		p.transport.CloseIdleConnections()
	})
	p.URL = server.URL
	return p
}

// Plan starts the count of requests again, and has plan choose the trouble for
// each, counted from 1. A nil plan makes none.
func (p *Proxy) Plan(plan func(n int, r *http.Request) Trouble) {
	p.plan.Store(&plan)
	p.requests.Store(0)
}

// Requests is how many there have been since Plan.
func (p *Proxy) Requests() int { return int(p.requests.Load()) }

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n, trouble := int(p.requests.Add(1)), None
	if plan := p.plan.Load(); plan != nil && *plan != nil {
		trouble = (*plan)(n, r)
	}
	if trouble == Busy || trouble == Deny || trouble == Stall {
		_, _ = io.Copy(io.Discard, r.Body)
	}
	switch trouble {
	case Busy:
		w.WriteHeader(http.StatusServiceUnavailable)
	case Deny:
		w.WriteHeader(http.StatusForbidden)
	case Stall:
		<-r.Context().Done()
		panic(http.ErrAbortHandler)
	default:
		p.forward(w, r, trouble)
	}
}

// forward keeps the Host header, which a signature covers.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, trouble Trouble) {
	out := r.Clone(r.Context())
	out.RequestURI, out.URL.Scheme, out.URL.Host = "", p.target.Scheme, p.target.Host
	response, err := p.transport.RoundTrip(out)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	defer response.Body.Close()
	if trouble == Lose {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), response.Header)
	w.WriteHeader(response.StatusCode)
	if trouble == None {
		if _, err := io.Copy(w, response.Body); err == nil {
			return
		}
	}
	_, _ = io.CopyN(w, response.Body, response.ContentLength/2)
	_ = http.NewResponseController(w).Flush()
	if trouble == StallBody {
		<-r.Context().Done()
	}
	panic(http.ErrAbortHandler)
}
