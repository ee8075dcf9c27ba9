// Package remote is what the stores on a network share: retries, the detection
// of stalls, and reads by range.
package remote

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

// Policy says how long to keep trying, and how much to ask for at once.
type Policy struct {
	Attempts int           // for one request
	Stall    time.Duration // how long a connection may move nothing
	Requests int           // in flight
}

// Defaults waits about six seconds in all for a server that says it is busy.
var Defaults = Policy{Attempts: 8, Stall: 30 * time.Second, Requests: 32}

// Gap is about what one connection carries in the time of a request.
const Gap = 512 << 10

// Set takes the options that every remote store has, and reports whether name is one.
func (p *Policy) Set(name, value string) (known bool, err error) {
	if name != "attempts" && name != "requests" && name != "timeout" {
		return false, nil
	}
	n, err := strconv.ParseFloat(value, 64)
	if err != nil || !(n >= 0.001 && n <= 1e5) || name != "timeout" && n < 1 {
		return true, fmt.Errorf("the storage option %s must be a positive number", name)
	}
	switch name {
	case "attempts":
		p.Attempts = int(n)
	case "requests":
		p.Requests = int(n)
	default:
		p.Stall = time.Duration(n * float64(time.Second))
	}
	return true, nil
}

// Transient is a failure that another try may mend. It hides the kind of its
// cause, so that a cut connection is never taken for the end of a file.
type Transient struct {
	Cause error
	After time.Duration // how long the server asked us to wait
}

func (t *Transient) Error() string { return t.Cause.Error() }

// Retry calls try until it ends in anything but a [Transient], or too often.
func (p Policy) Retry(ctx context.Context, try func() error) error {
	var waited time.Duration
	for tries, spent := 1, 0; ; tries++ {
		err := try()
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		failure, ok := errors.AsType[*Transient](err)
		if !ok {
			return err
		}
		if timeout, ok := errors.AsType[net.Error](failure.Cause); ok && timeout.Timeout() {
			spent += 2 // it has had its wait
		}
		if spent++; spent >= p.Attempts {
			return fmt.Errorf("gave up after %d tries: %s", tries, failure.Cause.Error())
		}
		if failure.After > maxWait-waited {
			return fmt.Errorf("%s, and asks for a wait of %s", failure.Cause.Error(), failure.After.Round(time.Second))
		}
		waited += failure.After
		pause := 50 * time.Millisecond << min(tries-1, 8)
		select {
		case <-time.After(max(pause/2, failure.After) + rand.N(pause)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Broken judges a request that got no whole answer. The result names no URL.
func Broken(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err
	}
	if strings.Contains(err.Error(), "Location header") { // the message would quote it, signature and all
		return errors.New("the server sent a bad redirection")
	}
	dns, _ := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if untrusted || dns != nil && dns.IsNotFound || errors.Is(err, http.ErrSchemeMismatch) {
		return errors.New(err.Error())
	}
	return &Transient{Cause: err}
}

// Refused judges a response that is an error, which text describes.
func Refused(response *http.Response, text string) error {
	switch response.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%w: %s", fs.ErrPermission, text)
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return &Transient{errors.New(text), askedWait(response.Header)}
	}
	return errors.New(text)
}

// Dial makes a connection that fails when nothing has moved on it for p.Stall.
func (p Policy) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: p.Stall}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watched{conn, p.Stall}, nil
}

type watched struct {
	net.Conn
	stall time.Duration
}

func (c watched) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall))
	return c.Conn.Read(p)
}

// Write also gives more time to the read that waits for the answer.
func (c watched) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall))
	return c.Conn.Write(p)
}

// StayPut is the CheckRedirect of a client that follows no redirection.
func StayPut(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// Transport makes a tuned transport that trusts the certificates in a file, or else the system's.
func (p Policy) Transport(caFile string, verify bool) (*http.Transport, error) {
	t := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{InsecureSkipVerify: !verify}}
	p.Tune(t)
	if caFile == "" {
		return t, nil
	}
	bundle, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("the storage option ca_file: %s", err.Error()) // it is not the user's array that is missing
	}
	t.TLSClientConfig.RootCAs = x509.NewCertPool()
	if !t.TLSClientConfig.RootCAs.AppendCertsFromPEM(bundle) {
		return nil, errors.New("the storage option ca_file names a file with no certificate")
	}
	return t, nil
}

// Tune sets a transport up for bulk reads. It keeps to HTTP/1.1, on which each
// request has a connection, and so a congestion window, of its own.
func (p Policy) Tune(t *http.Transport) {
	t.DialContext = p.Dial
	t.DisableCompression = true
	t.MaxIdleConns, t.MaxIdleConnsPerHost, t.MaxConnsPerHost = 0, 2*p.Requests, 0
	t.Protocols = new(http.Protocols)
	t.Protocols.SetHTTP1(true)
}
