package meta

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/ndslab/ndslab/internal/format"
)

// FuzzDocument checks that an array that can be read can be copied, and that
// attributes are the same after being written again.
func FuzzDocument(f *testing.F) {
	for _, pattern := range []string{"*/*/.zarray", "*/g/*/.zarray", "*/zarr.json", "*/*/zarr.json", "*/g/*/zarr.json"} {
		names, _ := filepath.Glob("../testdata/" + pattern)
		for _, name := range names {
			data, err := os.ReadFile(name)
			if err != nil {
				f.Fatal(err)
			}
			f.Add(data)
		}
	}
	f.Add([]byte(`{"zarr_format": 3, "node_type": "group", "attributes": {"a": [{"x": [1], "y": "é"}], "_ndslab":
		"{\"attrs\":{\"a\":{\"shape\":[1],\"latin1\":true,\"type\":{\"is\":\"record\",\"of\":[{\"name\":\"x\",\"is\":\"list\",\"of\":[{\"is\":\"<i2\"}]},{\"name\":\"y\",\"is\":\"|S3\"}]}}}}"}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		doc, err := ParseObject(data)
		if err != nil {
			return
		}
		for _, file := range []string{File3, ArrayFile} {
			if n, err := NewNode(file, doc); err == nil {
				checkAttrs(t, n)
				checkCopy(t, n)
			}
		}
	})
}

func checkAttrs(t *testing.T, n *Node) {
	once, err := WithAttrs(Object{}, n.ReadAttrs(nil), nil)
	if err != nil {
		return
	}
	parsed, err := ParseObject(once.Text())
	if err != nil {
		t.Fatal(err)
	}
	twice, err := WithAttrs(Object{}, (&Node{Attrs: parsed}).ReadAttrs(nil), nil)
	if err != nil || !bytes.Equal(once.Text(), twice.Text()) {
		t.Fatalf("%s became %s, %v", once.Text(), twice.Text(), err)
	}
}

func checkCopy(t *testing.T, n *Node) {
	a, err := n.Array()
	if err != nil {
		return
	}
	spec := format.Spec{Info: a.Info}
	spec.Codec = nil
	made, err := NewArray(Request{Spec: spec, Version: a.Version, Own: a})
	if err != nil {
		return
	}
	if b, err := made.Array(); err != nil || !b.Info.Type.Native().Equal(a.Info.Type.Packed().Native()) || !sameValue(a.Info.Fill, b.Info.Fill) {
		t.Fatalf("the copy %s differs: %v", made.Main().Text(), err)
	}
}
