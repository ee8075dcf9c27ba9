package s3

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/bucket"
)

var names = bucket.Names{
	TileDB: "s3",
	Aliases: map[string]string{
		"endpoint_override": "endpoint_url", "region_name": "region", "no_sign_request": "anon",
		"access_key_id": "aws_access_key_id", "secret_access_key": "aws_secret_access_key", "session_token": "aws_session_token",
		"max_parallel_ops": "requests", "connect_max_tries": "attempts",
	},
	Texts: []string{
		"endpoint_url", "scheme", "region", "profile", "aws_access_key_id", "aws_secret_access_key", "aws_session_token",
		"aws_role_arn", "aws_external_id", "aws_session_name", "ca_file", "sse", "sse_kms_key_id", "storage_class",
		"object_canned_acl", "multipart_part_size", "proxy_scheme", "proxy_host", "proxy_port", "proxy_username", "proxy_password",
	},
	Switches: []string{"anon", "use_virtual_addressing", "verify_ssl", "requester_pays"},
	Ignored: []string{
		"aws_load_frequency", "bucket_canned_acl", "config_source", "connect_scale_factor", "connect_timeout_ms",
		"install_sigpipe_handler", "logging_level", "request_timeout_ms", "retry_strategy", "skip_init", "use_multipart_upload",
	},
}

// connect makes a store for a bucket. It makes no request.
func connect(ctx context.Context, c bucket.Config) (storage.Store, error) {
	set := c.Settings
	if (set["aws_access_key_id"] == "") != (set["aws_secret_access_key"] == "") {
		return nil, errors.New("the storage options aws_access_key_id and aws_secret_access_key go together")
	}
	s := &store{bucket: c.Bucket}
	if err := s.setWriting(set); err != nil {
		return nil, err
	}
	partSize, err := set.Size("multipart_part_size", minPart, maxPart)
	if err != nil {
		return nil, err
	}
	cfg, err := loadConfig(ctx, set)
	if err != nil {
		// A file that the configuration lacks is not the user's missing array.
		return nil, fmt.Errorf("the AWS configuration: %s", err.Error())
	}
	if set["attempts"] == "" {
		c.Policy.Attempts = cmp.Or(cfg.RetryMaxAttempts, c.Policy.Attempts)
	}
	if set["requester_pays"] == "true" {
		s.payer = types.RequestPayerRequester
	}
	s.client = s3.NewFromConfig(cfg, func(o *s3.Options) {
		if endpoint := set["endpoint_url"]; strings.Contains(endpoint, "://") {
			o.BaseEndpoint = &endpoint
		} else if endpoint != "" {
			o.BaseEndpoint = new(cmp.Or(set["scheme"], "https") + "://" + endpoint)
		}
		// Few servers but Amazon's have a host name for each bucket.
		o.UsePathStyle = set["use_virtual_addressing"] == "false" || set["use_virtual_addressing"] == "" && o.BaseEndpoint != nil
		if client, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
			o.HTTPClient = &http.Client{Transport: client.WithTransportOptions(c.Policy.Tune).GetTransport(), CheckRedirect: redirect}
		}
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		// Uploads carry the checksum that we choose, since few servers know the SDK's newer ones.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	if endpoint := s.client.Options().BaseEndpoint; endpoint != nil {
		u, err := bucket.ParseEndpoint(*endpoint)
		if err != nil {
			return nil, err
		}
		s.other = !strings.HasSuffix(strings.ToLower(u.Host), ".amazonaws.com")
	}
	if s.other {
		s.client = s3.New(s.client.Options(), signPlainly)
	}
	s.region.Store(&cfg.Region)
	s.signer = s.client.Options().Credentials
	s.Store = bucket.New(c, s, &bucket.Parts{Size: partSize, Max: maxParts, Begin: s.beginUpload})
	return s, nil
}

func loadConfig(ctx context.Context, set bucket.Settings) (aws.Config, error) {
	client := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		if set["verify_ssl"] == "false" {
			t.TLSClientConfig = &tls.Config{InsecureSkipVerify: true}
		}
		if host := set["proxy_host"]; host != "" {
			proxy := &url.URL{Scheme: cmp.Or(set["proxy_scheme"], "http"), Host: host}
			if port := set["proxy_port"]; port != "" && port != "0" {
				proxy.Host = net.JoinHostPort(host, port)
			}
			if user := set["proxy_username"]; user != "" {
				proxy.User = url.UserPassword(user, set["proxy_password"])
			}
			t.Proxy = http.ProxyURL(proxy)
		}
	})
	load := []func(*config.LoadOptions) error{
		config.WithHTTPClient(client), config.WithLogger(logging.Nop{}), config.WithDefaultRegion("us-east-1"),
		config.WithRegion(set["region"]), config.WithSharedConfigProfile(set["profile"]),
	}
	if name := set["ca_file"]; name != "" {
		bundle, err := os.Open(name)
		if err != nil {
			return aws.Config{}, err
		}
		defer bundle.Close()
		load = append(load, config.WithCustomCABundle(bundle))
	}
	unsigned := slices.Contains([]string{"1", "yes", "true"}, strings.ToLower(os.Getenv("AWS_NO_SIGN_REQUEST")))
	if id := set["aws_access_key_id"]; id != "" && set["anon"] != "true" {
		load = append(load, config.WithCredentialsProvider(
			credentials.NewStaticCredentialsProvider(id, set["aws_secret_access_key"], set["aws_session_token"])))
	} else if set["anon"] == "true" || set["anon"] == "" && unsigned {
		load = append(load, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	}
	cfg, err := config.LoadDefaultConfig(ctx, load...)
	if role := set["aws_role_arn"]; err == nil && role != "" {
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), role,
			func(o *stscreds.AssumeRoleOptions) {
				o.RoleSessionName, o.ExternalID = set["aws_session_name"], optional(set["aws_external_id"])
			}))
	}
	return cfg, err
}

// setWriting takes the options that shape new objects.
func (s *store) setWriting(set bucket.Settings) error {
	switch strings.ToLower(set["sse"]) {
	case "":
	case "aes256":
		s.encryption = types.ServerSideEncryptionAes256
	case "kms", "aws:kms":
		s.encryption = types.ServerSideEncryptionAwsKms
	default:
		return errors.New("the storage option sse must be aes256 or kms")
	}
	if s.kmsKey = optional(set["sse_kms_key_id"]); s.kmsKey != nil && s.encryption != types.ServerSideEncryptionAwsKms {
		return errors.New("the storage option sse_kms_key_id needs sse to be kms")
	}
	s.class = types.StorageClass(set["storage_class"])
	// TileDB spells them as C++ names: private_, public_read.
	s.acl = types.ObjectCannedACL(strings.ReplaceAll(strings.TrimSuffix(set["object_canned_acl"], "_"), "_", "-"))
	return nil
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
