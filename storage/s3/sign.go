package s3

import (
	"context"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// signPlainly keeps out of the signature what the SDK adds and Google's endpoint cannot
// take: Accept-Encoding, which its front end rewrites, and the parameter x-id.
func signPlainly(o *s3.Options) {
	before := edit("BeforeSigning", func(r *smithyhttp.Request) {
		r.Header.Del("Accept-Encoding")
		query := r.URL.Query()
		query.Del("x-id")
		r.URL.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	})
	after := edit("AfterSigning", func(r *smithyhttp.Request) { r.Header.Set("Accept-Encoding", "identity") })
	o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error {
		if err := stack.Finalize.Insert(before, "Signing", middleware.Before); err != nil {
			return err
		}
		return stack.Finalize.Insert(after, "Signing", middleware.After)
	})
}

// redirect follows those that keep the method. Unlike the SDK's, it takes another
// port or a subdomain for another server, which gets no credentials.
func redirect(next *http.Request, via []*http.Request) error {
	status, first := next.Response.StatusCode, via[0].URL
	if status != http.StatusTemporaryRedirect && status != http.StatusPermanentRedirect || len(via) > 10 ||
		next.URL.Scheme != "https" && next.URL.Scheme != first.Scheme {
		return http.ErrUseLastResponse
	}
	if next.URL.Host != first.Host {
		for _, name := range []string{"Authorization", "X-Amz-Security-Token", "X-Amz-S3session-Token"} {
			next.Header.Del(name)
		}
	}
	return nil
}

func edit(id string, change func(*smithyhttp.Request)) middleware.FinalizeMiddleware {
	return middleware.FinalizeMiddlewareFunc(id,
		func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
			change(in.Request.(*smithyhttp.Request))
			return next.HandleFinalize(ctx, in)
		})
}
