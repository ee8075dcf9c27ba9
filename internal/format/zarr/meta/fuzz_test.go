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

// FuzzFilters gives any bytes to each step of any array's codecs.
func FuzzFilters(f *testing.F) {
	for _, seed := range [][2]string{
		{"float32", `{"name": "scale_offset", "configuration": {"scale": 0.1, "offset": 3}},
			{"name": "cast_value", "configuration": {"data_type": "int4", "scalar_map": {"decode": [[0, "NaN"]]}}}, "bytes"`},
		{"int64", `{"name": "scale_offset", "configuration": {"scale": -1}}, {"name": "cast_value", "configuration": {"data_type": "float16"}}, "bytes"`},
		{"bfloat16", `{"name": "packbits", "configuration": {"first_bit": 3, "padding_encoding": "last_byte"}}`},
		{"uint8", `{"name": "zfp", "configuration": {"mode": "fixed_rate", "rate": 2}}`},
		{"float64", `{"name": "zfp", "configuration": {"mode": "expert", "minbits": 1, "maxbits": 50, "maxprec": 9, "minexp": -2}}`},
		{"bool", `"numcodecs.packbits", "bytes", "numcodecs.base64", "numcodecs.jenkins_lookup3"`},
		{"float64", `{"name": "numcodecs.fixedscaleoffset", "configuration": {"scale": 2, "offset": 1, "astype": "<i4"}},
			{"name": "numcodecs.delta", "configuration": {"dtype": "<i4", "astype": "|i1"}},
			{"name": "numcodecs.categorize", "configuration": {"dtype": "<U1", "astype": "|u1", "labels": ["a"]}}, "bytes"`},
	} {
		f.Add(seed[0], seed[1], []byte("\x00\x01\x02\x03\x04\x05\x06\x07"), uint8(32))
	}
	f.Fuzz(func(t *testing.T, cell, codecs string, chunk []byte, size uint8) {
		doc, err := ParseObject([]byte(`{"zarr_format": 3, "node_type": "array", "shape": [2, 2], "fill_value": 0, "chunk_key_encoding": "default",
			"chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [2, 2]}}, "data_type": "` + cell + `", "codecs": [` + codecs + `]}`))
		if err != nil {
			return
		}
		n, err := NewNode(File3, doc)
		if err != nil {
			return
		}
		a, err := n.Array()
		if err != nil {
			return
		}
		for _, step := range a.Chain {
			if n, err := step.Decode(make([]byte, size), chunk); err == nil && n > int(size) || step.Bound(int(size)) < 0 {
				t.Fatalf("%v gave %d bytes in a buffer of %d", step, n, size)
			}
		}
	})
}
