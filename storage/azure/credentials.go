package azure

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/ndslab/ndslab/storage/internal/bucket"
)

// apiVersion is the first whose listings can hold every name.
const apiVersion = "2021-02-12"

// tokens come from Microsoft Entra ID, by the SDK's usual chain of credentials.
func tokens(client *http.Client) *bucket.Tokens {
	chain := sync.OnceValues(func() (*azidentity.DefaultAzureCredential, error) {
		return azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{ClientOptions: policy.ClientOptions{Transport: client}})
	})
	return &bucket.Tokens{Fetch: func(ctx context.Context) (bucket.Token, error) {
		credential, err := chain()
		if err != nil {
			return bucket.Token{}, err
		}
		token, err := credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{"https://storage.azure.com/.default"}})
		if _, refused := errors.AsType[*azidentity.AuthenticationFailedError](err); err != nil && !refused {
			err = fmt.Errorf("%w: set AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN, or run az login", bucket.ErrNoCredentials)
		}
		return bucket.Token{Value: token.Token, Expiry: token.ExpiresOn}, err
	}}
}

// signer gives a request its date and version, and if there is a key, its Shared Key signature.
func signer(account string, key []byte) func(*http.Request) {
	return func(r *http.Request) {
		r.Header.Set("X-Ms-Version", apiVersion)
		r.Header.Set("X-Ms-Date", time.Now().UTC().Format(http.TimeFormat))
		if key != nil {
			mac := hmac.New(sha256.New, key)
			mac.Write([]byte(stringToSign(account, r)))
			r.Header.Set("Authorization", "SharedKey "+account+":"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
		}
	}
}

// stringToSign is a line each for the method, some standard headers, the x-ms- headers, the path and the parameters.
func stringToSign(account string, r *http.Request) string {
	length := ""
	if r.ContentLength > 0 {
		length = strconv.FormatInt(r.ContentLength, 10)
	}
	lines := []string{r.Method, r.Header.Get("Content-Encoding"), r.Header.Get("Content-Language"), length}
	for _, name := range []string{"Content-MD5", "Content-Type", "Date", "If-Modified-Since", "If-Match", "If-None-Match", "If-Unmodified-Since", "Range"} {
		lines = append(lines, r.Header.Get(name))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		if strings.HasPrefix(name, "X-Ms-") {
			lines = append(lines, strings.ToLower(name)+":"+r.Header.Get(name))
		}
	}
	lines = append(lines, "/"+account+r.URL.EscapedPath())
	query := r.URL.Query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		lines = append(lines, name+":"+query.Get(name))
	}
	return strings.Join(lines, "\n")
}
