package gcs

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/bucket"
)

// defaultChunk is large, since each chunk waits for the answer to the last.
const defaultChunk = 64 << 20

var (
	names = bucket.Names{
		TileDB: "gcs",
		Aliases: map[string]string{
			"endpoint": "endpoint_url", "project": "project_id", "max_parallel_ops": "requests",
			"ssl.ca_file": "ca_file", "ssl.verify": "verify_ssl",
		},
		Texts: []string{
			"endpoint_url", "project_id", "access_token", "service_account_key", "workload_identity_configuration",
			"impersonate_service_account", "multi_part_size", "ca_file",
		},
		Switches: []string{"anon", "requester_pays", "verify_ssl"},
		Ignored:  []string{"max_direct_upload_size", "request_timeout_ms", "use_multi_part_upload"},
	}
	environment = []string{"GOOGLE_", "STORAGE_EMULATOR_HOST=", "CLOUD_STORAGE_EMULATOR_ENDPOINT="}
)

// connect makes a store for a bucket. It makes no request.
func connect(_ context.Context, c bucket.Config) (storage.Store, error) {
	set := c.Settings
	s := &service{policy: c.Policy, bucket: c.Bucket, chunkSize: defaultChunk}
	endpoint, err := bucket.ParseEndpoint(endpointOf(set))
	if err != nil {
		return nil, err
	}
	s.endpoint = endpoint.String()
	if set["multi_part_size"] != "" {
		size, err := set.Size("multi_part_size", chunkUnit, 5<<30)
		if err != nil {
			return nil, err
		}
		s.chunkSize = size - size%chunkUnit
	}
	if set["requester_pays"] == "true" {
		if s.payer = cmp.Or(set["project_id"], os.Getenv("GOOGLE_CLOUD_PROJECT")); s.payer == "" {
			return nil, errors.New("the storage option requester_pays needs project_id, the project to bill")
		}
	}
	if s.client, err = bucket.NewClient(c); err != nil {
		return nil, err
	}
	s.client.Judge = judge
	s.client.Tokens = tokens(set, s.client.HTTP, endpoint.Scheme == "https" && emulator() == "")
	return bucket.New(c, s, nil), nil
}

// emulator is the server that Google's Go, Python and C++ libraries would use in place of Google's.
func emulator() string {
	return cmp.Or(os.Getenv("STORAGE_EMULATOR_HOST"), os.Getenv("CLOUD_STORAGE_EMULATOR_ENDPOINT"))
}

func endpointOf(set bucket.Settings) string {
	endpoint, scheme := set["endpoint_url"], "https://"
	if endpoint == "" && emulator() != "" {
		endpoint, scheme = emulator(), "http://"
	}
	if strings.Contains(endpoint, "://") {
		return endpoint
	}
	return scheme + cmp.Or(endpoint, "storage.googleapis.com")
}
