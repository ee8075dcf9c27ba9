package hdfs_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ndslab/ndslab/storage"
)

// configure makes one property the whole of Hadoop's configuration.
func configure(t *testing.T, name, value string) {
	dir := t.TempDir()
	t.Setenv("HADOOP_CONF_DIR", dir)
	conf := fmt.Appendf(nil, "<configuration><property><name>%s</name><value>%s</value></property></configuration>", name, value)
	if err := os.WriteFile(filepath.Join(dir, "core-site.xml"), conf, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestCannotConnect(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	host := silent.Addr().String()
	fails := func(location, want string) {
		t.Helper()
		_, _, err := storage.Open(t.Context(), location, map[string]string{"timeout": "0.05"})
		if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, "SECRET") || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: got %v, want %q", location, err, want)
		}
	}
	t.Setenv("HADOOP_TOKEN_FILE_LOCATION", "")
	configure(t, "fs.defaultFS", "hdfs://"+host)
	fails("hdfs:///a", "timeout")
	fails("hdfs://me:SECRET@"+host+"/a", "no password")
	fails("hdfs://me:SECRET/x@"+host+"/a", "no password")
	configure(t, "hadoop.security.authentication", "kerberos")
	fails("hdfs://"+host+"/a", "fetchdt")
	t.Setenv("HADOOP_TOKEN_FILE_LOCATION", filepath.Join(t.TempDir(), "token"))
	fails("hdfs://"+host+"/a", "token")
}
