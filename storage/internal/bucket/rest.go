package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"

	"github.com/ndslab/ndslab/storage/internal/remote"
)

// Limits on what is read of a description or a listing, and of an error.
const (
	maxAnswer = 64 << 20
	maxError  = 16 << 10
)

// Client makes the requests of a service that has no SDK here. It follows no
// redirection, so credentials go only to the endpoint.
type Client struct {
	HTTP   *http.Client
	Tokens *Tokens             // nil if requests carry no bearer token
	Sign   func(*http.Request) // nil if they need nothing more
	// Judge gives the error that a response is, if its status is 300 or more. It may give nil.
	Judge  func(response *http.Response, body []byte) error
	forget func()
}

// NewClient heeds the settings ca_file and verify_ssl.
func NewClient(c Config) (*Client, error) {
	transport, err := c.Policy.Transport(c.Settings["ca_file"], c.Settings["verify_ssl"] != "false")
	if err != nil {
		return nil, err
	}
	return &Client{HTTP: &http.Client{Transport: transport, CheckRedirect: remote.StayPut}, forget: c.Forget}, nil
}

// Request is one to make.
type Request struct {
	Method, URL string
	Header      http.Header
	Body        io.Reader
	Size        int64 // of Body
}

// Do makes a request once. Its error names no URL.
func (c *Client) Do(ctx context.Context, r Request) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, nil)
	if err != nil {
		return nil, errors.New("the request's URL is not valid")
	}
	if r.Size > 0 {
		request.Body, request.ContentLength = io.NopCloser(r.Body), r.Size
	}
	maps.Copy(request.Header, r.Header)
	request.Header.Set("Accept-Encoding", "identity")
	var token string
	var absent error
	if c.Tokens != nil {
		if token, absent, err = c.Tokens.get(ctx); err != nil {
			c.forget()
			return nil, err
		}
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if c.Sign != nil {
		c.Sign(request)
	}
	response, err := c.HTTP.Do(request)
	if err != nil {
		return nil, remote.Broken(err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxError))
	if err != nil {
		return nil, remote.Broken(err)
	}
	response.Body = http.NoBody
	err = c.Judge(response, []byte(Scrub(string(body), token)))
	if errors.Is(err, fs.ErrPermission) {
		c.forget()
		if absent != nil {
			err = fmt.Errorf("%w (the request was anonymous: %s)", err, absent.Error())
		}
	}
	return response, err
}

// Call is Do, and reads the whole answer.
func (c *Client) Call(ctx context.Context, r Request) (*http.Response, []byte, error) {
	response, err := c.Do(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return nil, nil, remote.Broken(err)
	}
	return response, body, nil
}

// Get asks for a file, with a Range header if span is not empty.
func (c *Client) Get(ctx context.Context, url, span string) (*http.Response, error) {
	header := http.Header{}
	if span != "" {
		header.Set("Range", span)
	}
	return c.Do(ctx, Request{Method: http.MethodGet, URL: url, Header: header})
}
