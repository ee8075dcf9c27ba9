// Package hdfs reads and writes hdfs://[user@]namenode[:port]/path locations.
// Import it for its effect:
//
//	import _ "github.com/ndslab/ndslab/storage/hdfs"
//
// It reads Hadoop's configuration from HADOOP_CONF_DIR or HADOOP_HOME. The
// namenode may be a name service from there, or be left out for the default one.
package hdfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/user"
	"path"
	"strconv"
	"strings"
	"sync"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/remote"
)

func init() { storage.Register("hdfs", Open) }

const defaultPort = "8020"

// clusters are kept for the life of the process, each with its connection to a namenode.
var clusters = struct {
	sync.Mutex
	open map[string]*store
}{open: map[string]*store{}}

// store commits as the local store does, by a draft and a rename, and with the
// marker files that stand in for locks. It hides the methods that edit in place.
type store struct {
	disk   *storage.Disk
	files  *files
	traits storage.Traits
}

// Open is the [storage.Opener]. Beside timeout and requests, it takes the option
// user. The path is taken as it is written, with no escapes.
func Open(_ context.Context, location string, options map[string]string) (storage.Store, string, error) {
	_, rest, _ := strings.Cut(location, "://")
	host, name, _ := strings.Cut(rest, "/")
	account := cmp.Or(options["user"], os.Getenv("HADOOP_USER_NAME"))
	if before, after, ok := strings.Cut(host, "@"); ok {
		account, host = before, after
	}
	if _, err := url.Parse("//" + host); err != nil || strings.Contains(account, ":") {
		return nil, "", errors.New("an HDFS location is hdfs://[user@]host[:port]/path, with no password")
	}
	policy := remote.Defaults
	policy.Requests = 16 // a datanode gives each a thread
	for option, value := range options {
		known, err := policy.Set(option, value)
		if !known && option != "user" {
			err = remote.Unknown("hdfs", option)
		}
		if err != nil {
			return nil, "", err
		}
	}
	clusters.Lock()
	defer clusters.Unlock()
	id := fmt.Sprintf("%q %q %v", host, account, policy)
	if clusters.open[id] == nil {
		s, err := connect(host, account, policy)
		if err != nil {
			// A file that the configuration lacks is not the user's missing array.
			return nil, "", fmt.Errorf("connect to %s: %s", storage.Redact(location), err.Error())
		}
		clusters.open[id] = s
	}
	return clusters.open[id], path.Clean("/" + name), nil
}

func connect(host, account string, policy remote.Policy) (*store, error) {
	conf, err := hadoopconf.LoadFromEnvironment()
	if err != nil {
		return nil, err
	}
	options := hdfs.ClientOptionsFromConf(conf)
	options.NamenodeDialFunc, options.DatanodeDialFunc, options.DatanodeRecovery = policy.Dial, policy.Dial, true
	if host != "" {
		if options.Addresses = conf.NamenodesForNameservice(host); options.Addresses == nil {
			options.Addresses = []string{host}
		}
	}
	for i, address := range options.Addresses {
		if _, _, err := net.SplitHostPort(address); err != nil {
			options.Addresses[i] = address + ":" + defaultPort
		}
	}
	if err := identify(&options, account); err != nil {
		return nil, err
	}
	client, err := hdfs.NewClient(options)
	if err != nil {
		return nil, err
	}
	// The client keeps these without a lock, so it must have them before it is shared.
	defaults, err := client.ServerDefaults()
	if err != nil {
		_ = client.Close()
		return nil, err
	}
	f := &files{client: client, url: "hdfs://" + host, umask: 0o022, blockSize: defaults.BlockSize, replicas: defaults.Replication}
	if umask, err := strconv.ParseUint(conf["fs.permissions.umask-mode"], 8, 32); err == nil {
		f.umask = fs.FileMode(umask)
	}
	// A cluster has many names. It is safer to take two for one than one for two.
	return &store{storage.NewDisk(f), f, storage.Traits{Requests: policy.Requests, Gap: remote.Gap, Root: "hdfs://"}}, nil
}

// identify says who the client is.
func identify(options *hdfs.ClientOptions, account string) (err error) {
	if name := os.Getenv("HADOOP_TOKEN_FILE_LOCATION"); name != "" {
		options.Token, err = hdfs.LoadDelegationTokenFile(name)
		return err
	}
	if options.KerberosClient != nil {
		return errors.New("the cluster uses Kerberos: get a token with `hdfs fetchdt FILE` and set HADOOP_TOKEN_FILE_LOCATION to FILE")
	}
	if options.User = account; account == "" {
		me, err := user.Current()
		if err != nil {
			return fmt.Errorf("set HADOOP_USER_NAME: %w", err)
		}
		options.User = me.Username
	}
	return nil
}

func absolute(name string) string { return path.Clean("/" + name) }

func (s *store) Traits() storage.Traits { return s.traits }

func (s *store) Stat(ctx context.Context, name string) (storage.Info, error) {
	return s.disk.Stat(ctx, absolute(name))
}

func (s *store) List(ctx context.Context, dir string) ([]storage.Info, error) {
	return s.disk.List(ctx, absolute(dir))
}

func (s *store) Open(ctx context.Context, name string) (storage.Reader, error) {
	return s.disk.Open(ctx, absolute(name))
}

func (s *store) Create(ctx context.Context, name string) (storage.Writer, error) {
	w, err := s.disk.Create(ctx, absolute(name))
	if err != nil {
		return nil, err
	}
	return struct{ storage.Writer }{w}, nil // not a Draft
}

func (s *store) MakeDir(ctx context.Context, name string) error {
	return s.disk.MakeDir(ctx, absolute(name))
}

func (s *store) Rename(ctx context.Context, from, to string, overwrite bool) error {
	return s.disk.Rename(ctx, absolute(from), absolute(to), overwrite)
}

// Remove is one step, even for a folder.
func (s *store) Remove(_ context.Context, name string) error {
	if name = absolute(name); name == "/" {
		return s.files.failed("remove", name, fs.ErrInvalid)
	}
	if _, err := s.files.Stat(name); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return s.files.failed("remove", name, s.files.client.RemoveAll(name))
}
