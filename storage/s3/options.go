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
	"strconv"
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

	"github.com/ndslab/ndslab/storage/internal/remote"
)

// tiledbPrefix may stand before any option's name.
const tiledbPrefix = "vfs.s3."

var (
	// aliases are the names that TileDB, boto3 and fsspec have for options.
	aliases = map[string]string{
		"endpoint_override": "endpoint_url", "region_name": "region", "no_sign_request": "anon",
		"access_key_id": "aws_access_key_id", "secret_access_key": "aws_secret_access_key", "session_token": "aws_session_token",
		"max_parallel_ops": "requests", "connect_max_tries": "attempts",
	}
	texts = []string{
		"endpoint_url", "scheme", "region", "profile", "aws_access_key_id", "aws_secret_access_key", "aws_session_token",
		"aws_role_arn", "aws_external_id", "aws_session_name", "ca_file", "sse", "sse_kms_key_id", "storage_class",
		"object_canned_acl", "multipart_part_size", "proxy_scheme", "proxy_host", "proxy_port", "proxy_username", "proxy_password",
	}
	switches = []string{"anon", "use_virtual_addressing", "verify_ssl", "requester_pays"}
	// ignored tune parts of libtiledb that have no counterpart here.
	ignored = []string{
		"aws_load_frequency", "bucket_canned_acl", "config_source", "connect_scale_factor", "connect_timeout_ms",
		"install_sigpipe_handler", "logging_level", "request_timeout_ms", "retry_strategy", "skip_init", "use_multipart_upload",
	}
)

// settings are options by their own names, with switches as "true" or "false".
type settings map[string]string

func parseOptions(options map[string]string) (settings, error) {
	set := settings{}
	for given, value := range options {
		name := strings.TrimPrefix(given, tiledbPrefix)
		name = cmp.Or(aliases[name], name)
		known, err := new(remote.Policy).Set(name, value)
		switch {
		case value == "" || value == "NOT_SET" || slices.Contains(ignored, name): // as in a whole TileDB configuration
			continue
		case slices.Contains(switches, name):
			on, bad := strconv.ParseBool(value)
			if value = strconv.FormatBool(on); bad != nil {
				err = fmt.Errorf("the storage option %s must be true or false", given)
			}
		case !known && !slices.Contains(texts, name):
			if err := remote.Unknown("s3", given); err != nil {
				return nil, err
			}
			continue
		}
		if earlier, ok := set[name]; ok && earlier != value {
			err = fmt.Errorf("the storage option %s is given twice, under different names", name)
		}
		if err != nil {
			return nil, err
		}
		set[name] = value
	}
	if (set["aws_access_key_id"] == "") != (set["aws_secret_access_key"] == "") {
		return nil, errors.New("the storage options aws_access_key_id and aws_secret_access_key go together")
	}
	return set, nil
}

// connect makes a store for a bucket. It makes no request.
func connect(ctx context.Context, bucket string, set settings) (*store, error) {
	s := &store{bucket: bucket, policy: remote.Defaults, partSize: defaultPart}
	if err := s.setWriting(set); err != nil {
		return nil, err
	}
	cfg, err := loadConfig(ctx, set)
	if err != nil {
		// A file that the configuration lacks is not the user's missing array.
		return nil, fmt.Errorf("the AWS configuration: %s", err.Error())
	}
	s.policy.Attempts = cmp.Or(cfg.RetryMaxAttempts, s.policy.Attempts)
	for name, value := range set {
		_, _ = s.policy.Set(name, value) // parseOptions has checked them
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
			o.HTTPClient = client.WithTransportOptions(s.policy.Tune)
		}
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		// Uploads carry Content-MD5, which every server checks, unlike the SDK's newer checksums.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	if endpoint := s.client.Options().BaseEndpoint; endpoint != nil {
		u, err := url.Parse(*endpoint)
		if err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" {
			return nil, errors.New("the S3 endpoint must be a URL with no user or query, such as https://host:9000")
		}
		if host := strings.ToLower(u.Host); !strings.HasSuffix(host, ".amazonaws.com") {
			s.otherHost = host
		}
	}
	s.region.Store(&cfg.Region)
	s.signer = s.client.Options().Credentials
	return s, nil
}

func loadConfig(ctx context.Context, set settings) (aws.Config, error) {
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
func (s *store) setWriting(set settings) error {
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
	if text := set["multipart_part_size"]; text != "" {
		var err error
		if s.partSize, err = strconv.ParseInt(text, 10, 64); err != nil || s.partSize < minPart || s.partSize > maxPart {
			return fmt.Errorf("the storage option multipart_part_size must be from %d to %d bytes", minPart, int64(maxPart))
		}
	}
	return nil
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
