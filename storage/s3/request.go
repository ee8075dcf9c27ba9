package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/bucket"
	"github.com/ndslab/ndslab/storage/internal/remote"
)

var (
	errNoUpload       = errors.New("the unfinished upload was removed before it could be committed")
	errNotImplemented = errors.New("the server lacks a feature")
)

// method is one of the SDK's operations.
type method[In, Out any] func(context.Context, *In, ...func(*s3.Options)) (*Out, error)

// send makes a request, and tries again if that may help.
func send[In, Out any](ctx context.Context, s *store, call method[In, Out], in *In) (out *Out, err error) {
	err = s.Policy.Retry(ctx, func() error { out, err = sendOnce(ctx, s, call, in); return err })
	return out, err
}

// sendOnce makes a request. Its error holds no credential, and has a kind only if S3 gave it one.
func sendOnce[In, Out any](ctx context.Context, s *store, call method[In, Out], in *In) (*Out, error) {
	keys, err := s.credentials(ctx)
	if err != nil {
		return nil, err
	}
	region := *s.region.Load()
	out, err := call(ctx, in, func(o *s3.Options) { o.Region = region })
	if err != nil {
		err = s.judge(err, region, keys)
	}
	return out, err
}

func (s *store) credentials(ctx context.Context) (aws.Credentials, error) {
	if s.signer == nil {
		return aws.Credentials{}, nil
	}
	var keys aws.Credentials
	err := s.lookup.Do(ctx, func() (err error) {
		keys, err = s.signer.Retrieve(ctx)
		return err
	})
	if err == nil {
		return keys, nil
	}
	s.Forget()
	cause := err.Error()
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok { // it quotes what the program printed
		cause = "the profile's credential_process failed"
	}
	return keys, fmt.Errorf("%w: no AWS credentials; for a public bucket set AWS_NO_SIGN_REQUEST=true or the storage option anon (%s)",
		fs.ErrPermission, cause)
}

func (s *store) judge(err error, region string, keys aws.Credentials) error {
	if broken, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		return remote.Broken(broken.Err)
	}
	failed, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || failed.Response == nil || failed.Response.Response == nil {
		return errors.New(scrub(err.Error(), keys))
	}
	response := failed.Response.Response
	code, text := "", fmt.Sprintf("S3 answered %d", response.StatusCode)
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		code = api.ErrorCode()
		text = scrub(fmt.Sprintf("%s %s: %s", text, code, api.ErrorMessage()), keys)
	}
	switch home := response.Header.Get("X-Amz-Bucket-Region"); {
	case home != "" && home != region && (response.StatusCode/100 == 3 || response.StatusCode == http.StatusBadRequest):
		s.region.Store(&home)
		return &remote.Transient{Cause: errors.New(text)}
	case code == "NoSuchKey",
		// The answer to HEAD has no body to say what is missing.
		response.StatusCode == http.StatusNotFound && response.Request != nil && response.Request.Method == http.MethodHead:
		return fs.ErrNotExist
	case code == "NoSuchUpload":
		return errNoUpload
	case code == "ConditionalRequestConflict":
		return bucket.ErrConflict
	case code == "PreconditionFailed" || response.StatusCode == http.StatusPreconditionFailed:
		return bucket.ErrCondition
	case response.StatusCode == http.StatusRequestedRangeNotSatisfiable:
		return remote.ErrRange
	case code == "NotImplemented" || response.StatusCode == http.StatusNotImplemented:
		return fmt.Errorf("%w: %s", errNotImplemented, text)
	case code == "RequestTimeout" || code == "SlowDown" || code == "InternalError" || code == "IncompleteBody":
		return &remote.Transient{Cause: errors.New(text)}
	case code == "" && response.StatusCode != http.StatusForbidden: // its body broke off, or is not S3's
		return &remote.Transient{Cause: errors.New(text + ", in a form that cannot be read")}
	case response.StatusCode == http.StatusForbidden || code == "ExpiredToken":
		s.Forget()
	}
	if code == "AccessDenied" {
		return fmt.Errorf("%w: %s", storage.ErrHidden, text)
	}
	return remote.Refused(response, text)
}

// scrub removes credentials from what a server said.
func scrub(text string, keys aws.Credentials) string {
	return bucket.Scrub(text, keys.SessionToken, keys.SecretAccessKey, keys.AccessKeyID)
}
