package bucket

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/remote"
)

// DefaultPart is the size of a part unless an option gives one.
const DefaultPart = 8 << 20

// stores are kept by all that configures them, so that their connections and credentials serve again.
var stores, _ = lru.New[[sha256.Size]byte, storage.Store](64)

// Kind is how to reach the buckets of one scheme.
type Kind struct {
	Scheme      string
	Names       Names
	Environment []string // what the variables that Connect heeds begin with
	Connect     func(ctx context.Context, c Config) (storage.Store, error)
}

// Config is what a store is made from.
type Config struct {
	Scheme, Bucket string
	Settings       Settings
	Policy         remote.Policy
	// Forget has the next Open make a new store, and so read the credentials again.
	Forget func()
}

// Open is a [storage.Opener].
func (k Kind) Open(ctx context.Context, location string, options map[string]string) (storage.Store, string, error) {
	_, rest, _ := strings.Cut(location, "://")
	bucket, key, _ := strings.Cut(rest, "/")
	if bucket == "" || strings.ContainsAny(bucket, ":@?") {
		return nil, "", fmt.Errorf("a location is %s://bucket/key; endpoints and credentials go in the environment or the storage options", k.Scheme)
	}
	c := Config{Scheme: k.Scheme, Bucket: bucket, Settings: Settings{}, Policy: remote.Defaults}
	for name, value := range options {
		if err := k.Names.set(&c, name, value); err != nil {
			return nil, "", err
		}
	}
	environment := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return !slices.ContainsFunc(k.Environment, func(start string) bool { return strings.HasPrefix(variable, start) })
	})
	id := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", k.Scheme, bucket, c.Settings, environment))
	s, ok := stores.Get(id)
	if !ok {
		c.Forget = func() { stores.Remove(id) }
		var err error
		if s, err = k.Connect(ctx, c); err != nil {
			return nil, "", err
		}
		stores.Add(id, s)
	}
	return s, path.Clean("/" + key), nil
}

// Names is the options of one kind of store, beside those of [remote.Policy].
type Names struct {
	TileDB          string            // any option may have "vfs." + TileDB + "." before it
	Aliases         map[string]string // the names that other tools have for options
	Texts, Switches []string
	Ignored         []string // they tune parts of libtiledb that have no counterpart here
}

// Settings are options by their own names, with switches as "true" or "false".
type Settings map[string]string

func (n Names) set(c *Config, given, value string) error {
	name := strings.TrimPrefix(given, "vfs."+n.TileDB+".")
	name = cmp.Or(n.Aliases[name], name)
	if value == "" || value == "NOT_SET" || slices.Contains(n.Ignored, name) { // as in a whole TileDB configuration
		return nil
	}
	known, err := c.Policy.Set(name, value)
	switch {
	case err != nil:
		return err
	case slices.Contains(n.Switches, name):
		on, err := strconv.ParseBool(value)
		if err != nil {
			return fmt.Errorf("the storage option %s must be true or false", given)
		}
		value = strconv.FormatBool(on)
	case !known && !slices.Contains(n.Texts, name):
		return remote.Unknown(n.TileDB, given)
	}
	if earlier, ok := c.Settings[name]; ok && earlier != value {
		return fmt.Errorf("the storage option %s is given twice, under different names", name)
	}
	c.Settings[name] = value
	return nil
}

// Size reads an option that is the size of a part.
func (s Settings) Size(name string, least, most int64) (int64, error) {
	if s[name] == "" {
		return DefaultPart, nil
	}
	size, err := strconv.ParseInt(s[name], 10, 64)
	if err != nil || size < least || size > most {
		return 0, fmt.Errorf("the storage option %s must be from %d to %d bytes", name, least, most)
	}
	return size, nil
}

// ParseEndpoint checks the URL of a server, and drops its last slash.
func ParseEndpoint(endpoint string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSuffix(endpoint, "/"))
	if err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return nil, errors.New("the endpoint must be a URL with no user or query, such as https://host:9000")
	}
	return u, nil
}
