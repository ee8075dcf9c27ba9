package gcs

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/ndslab/ndslab/storage/internal/bucket"
)

// scope is the one that covers both storage and impersonation.
const scope = "https://www.googleapis.com/auth/cloud-platform"

// iamEndpoint gives out the tokens of service accounts.
var iamEndpoint = "https://iamcredentials.googleapis.com"

// tokens gives nil for anonymous access. The user's default credentials go only to a trusted endpoint.
func tokens(set bucket.Settings, client *http.Client, trusted bool) *bucket.Tokens {
	given := set["access_token"] + set["service_account_key"] + set["workload_identity_configuration"]
	if set["anon"] == "true" || given == "" && !trusted {
		return nil
	}
	var source oauth2.TokenSource
	return &bucket.Tokens{Fetch: func(ctx context.Context) (_ bucket.Token, err error) {
		if source == nil {
			// A source keeps its context for each renewal.
			if source, err = findSource(context.WithValue(context.Background(), oauth2.HTTPClient, client), set); err != nil {
				return bucket.Token{}, err
			}
		}
		token, err := source.Token()
		if err != nil {
			return bucket.Token{}, err
		}
		if chain := set["impersonate_service_account"]; chain != "" {
			return impersonate(ctx, client, token.AccessToken, strings.Split(chain, ","))
		}
		return bucket.Token{Value: token.AccessToken, Expiry: token.Expiry}, nil
	}}
}

func findSource(ctx context.Context, set bucket.Settings) (oauth2.TokenSource, error) {
	var found *google.Credentials
	var err error
	switch key, identity := set["service_account_key"], set["workload_identity_configuration"]; {
	case set["access_token"] != "":
		return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: set["access_token"]}), nil
	case key != "":
		found, err = google.CredentialsFromJSONWithType(ctx, []byte(key), google.ServiceAccount, scope)
	case identity != "":
		found, err = google.CredentialsFromJSONWithType(ctx, []byte(identity), google.ExternalAccount, scope)
	default:
		found, err = google.FindDefaultCredentials(ctx, scope)
		if err != nil && os.Getenv("GOOGLE_APPLICATION_CREDENTIALS") == "" {
			err = fmt.Errorf("%w: %w", bucket.ErrNoCredentials, err)
		}
	}
	if err != nil {
		return nil, err
	}
	return found.TokenSource, nil
}

// impersonate trades a token for one of the last account in a chain, of which each may act as the next.
func impersonate(ctx context.Context, client *http.Client, token string, chain []string) (bucket.Token, error) {
	for i, account := range chain {
		chain[i] = "projects/-/serviceAccounts/" + strings.TrimSpace(account)
	}
	target := &url.URL{Path: "/v1/" + chain[len(chain)-1] + ":generateAccessToken"}
	body, _ := json.Marshal(map[string][]string{"delegates": chain[:len(chain)-1], "scope": {scope}}) // it cannot fail
	iam := bucket.Client{HTTP: client, Judge: func(response *http.Response, body []byte) error {
		return fmt.Errorf("impersonation was refused with %d: %.500s", response.StatusCode, bucket.Scrub(string(body), token))
	}}
	_, body, err := iam.Call(ctx, bucket.Request{
		Method: http.MethodPost, URL: iamEndpoint + target.EscapedPath(), Body: bytes.NewReader(body), Size: int64(len(body)),
		Header: http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}},
	})
	if err != nil {
		return bucket.Token{}, err
	}
	var answer struct {
		AccessToken string
		ExpireTime  time.Time
	}
	err = json.Unmarshal(body, &answer)
	return bucket.Token{Value: answer.AccessToken, Expiry: answer.ExpireTime}, err
}
