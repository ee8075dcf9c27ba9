package azure

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/url"
	"os"
	"strings"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/bucket"
)

var names = bucket.Names{
	TileDB: "azure",
	Aliases: map[string]string{
		"storage_account_name": "account_name", "storage_account_key": "account_key", "storage_sas_token": "sas_token",
		"blob_endpoint": "endpoint_url", "max_parallel_ops": "requests", "ssl.ca_file": "ca_file", "ssl.verify": "verify_ssl",
	},
	Texts:    []string{"account_name", "account_key", "sas_token", "connection_string", "endpoint_url", "block_list_block_size", "ca_file"},
	Switches: []string{"anon", "verify_ssl"},
	Ignored:  []string{"is_data_lake_endpoint", "max_retries", "max_retry_delay_ms", "retry_delay_ms", "use_block_list_upload"},
}

// account is where a storage account is, and the secrets that were given for it.
type account struct{ name, endpoint, key, sas string }

// connect makes a store for a container. It makes no request.
func connect(_ context.Context, c bucket.Config) (storage.Store, error) {
	a := findAccount(c.Settings)
	if a.endpoint == "" {
		return nil, errors.New("az:// needs a storage account: set AZURE_STORAGE_ACCOUNT, or the storage option account_name")
	}
	endpoint, err := bucket.ParseEndpoint(a.endpoint)
	if err != nil {
		return nil, err
	}
	blockSize, err := c.Settings.Size("block_list_block_size", 64<<10, maxBlock)
	if err != nil {
		return nil, err
	}
	s := &service{container: endpoint.String() + "/" + url.PathEscape(c.Bucket)}
	if s.client, err = bucket.NewClient(c); err != nil {
		return nil, err
	}
	var key []byte
	switch {
	case c.Settings["anon"] == "true":
	case a.key != "":
		if key, err = base64.StdEncoding.DecodeString(a.key); err != nil || a.name == "" {
			return nil, errors.New("an Azure account_key must be in base 64, and needs the account_name")
		}
	case a.sas != "":
		if s.sas, err = url.ParseQuery(strings.TrimPrefix(a.sas, "?")); err != nil {
			return nil, errors.New("an Azure sas_token must be the query of a URL")
		}
	case endpoint.Scheme == "https": // the user's own token never goes in the clear
		s.client.Tokens = tokens(s.client.HTTP)
	}
	s.client.Sign, s.client.Judge = signer(a.name, key), s.judge
	return bucket.New(c, s, &bucket.Parts{Size: blockSize, Max: maxBlocks, Begin: s.beginUpload}), nil
}

// findAccount takes the options, and what they leave open from the environment, unless that is of another account.
func findAccount(set bucket.Settings) account {
	given := account{set["account_name"], set["endpoint_url"], set["account_key"], set["sas_token"]}
	usual := account{
		name: cmp.Or(os.Getenv("AZURE_STORAGE_ACCOUNT"), os.Getenv("AZURE_STORAGE_ACCOUNT_NAME")), endpoint: os.Getenv("AZURE_BLOB_ENDPOINT"),
		key: cmp.Or(os.Getenv("AZURE_STORAGE_KEY"), os.Getenv("AZURE_STORAGE_ACCOUNT_KEY")), sas: os.Getenv("AZURE_STORAGE_SAS_TOKEN"),
	}
	usual = usual.or(parseConnection(os.Getenv("AZURE_STORAGE_CONNECTION_STRING")))
	a := given.or(parseConnection(set["connection_string"])).or(usual)
	if a.endpoint == "" && a.name != "" {
		a.endpoint = a.name + ".blob.core.windows.net"
	}
	if a.endpoint != "" && !strings.Contains(a.endpoint, "://") {
		a.endpoint = "https://" + a.endpoint
	}
	return a
}

func (a account) or(other account) account {
	if a.name != "" && other.name != "" && a.name != other.name {
		return a
	}
	a.name, a.endpoint = cmp.Or(a.name, other.name), cmp.Or(a.endpoint, other.endpoint)
	if a.key == "" && a.sas == "" {
		a.key, a.sas = other.key, other.sas
	}
	return a
}

// parseConnection reads a connection string: "AccountName=a;AccountKey=...;EndpointSuffix=core.windows.net".
func parseConnection(text string) account {
	fields := map[string]string{}
	for field := range strings.SplitSeq(text, ";") {
		name, value, _ := strings.Cut(strings.TrimSpace(field), "=")
		fields[strings.ToLower(name)] = value
	}
	a := account{fields["accountname"], fields["blobendpoint"], fields["accountkey"], fields["sharedaccesssignature"]}
	if a.endpoint == "" && a.name != "" {
		a.endpoint = cmp.Or(fields["defaultendpointsprotocol"], "https") + "://" + a.name + ".blob." + cmp.Or(fields["endpointsuffix"], "core.windows.net")
	}
	return a
}
