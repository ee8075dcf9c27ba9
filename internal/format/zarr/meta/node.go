package meta

import (
	"reflect"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// The names of the documents.
const (
	File3            = "zarr.json"
	ArrayFile        = ".zarray"
	GroupFile        = ".zgroup"
	AttrsFile        = ".zattrs"
	ConsolidatedFile = ".zmetadata"
)

// Node is the documents of one array or group.
type Node struct {
	File  string // File3, ArrayFile or GroupFile
	Doc   Object // that file, but for its attributes
	Attrs Object
}

// NewNode checks a node's main document. In Zarr 2 the caller adds the attributes.
func NewNode(file string, doc Object) (*Node, error) {
	n := &Node{File: file, Doc: doc}
	var version int
	if !doc.Get("zarr_format", &version) {
		return nil, format.Corruptf("%s has no zarr_format", file)
	} else if version != n.Version() {
		return nil, format.Unsupportedf("%s is of Zarr version %d", file, version)
	}
	if version == 2 {
		return n, nil
	}
	if kind := n.kind(); kind != "array" && kind != "group" {
		return nil, format.Corruptf("%s has node_type %.40q", file, kind)
	}
	if !isNull(doc.values["attributes"]) && !doc.Get("attributes", &n.Attrs) {
		return nil, format.Corruptf("the attributes in %s are not an object", file)
	}
	n.Doc = doc.Without("attributes")
	return n, n.checkMembers()
}

var knownMembers = []string{
	"zarr_format", "node_type", "shape", "data_type", "chunk_grid", "chunk_key_encoding",
	"fill_value", "codecs", "dimension_names", "storage_transformers", "consolidated_metadata",
}

// checkMembers refuses extensions, unless they say that they can be ignored.
func (n *Node) checkMembers() error {
	for name := range n.Doc.All() {
		if slices.Contains(knownMembers, name) {
			continue
		}
		member := struct {
			Needed bool `json:"must_understand"`
		}{true}
		if n.Doc.Get(name, &member); member.Needed {
			return format.Unsupportedf("the Zarr extension %.60q is not supported", name)
		}
	}
	return nil
}

// NewGroup makes a group's documents.
func NewGroup(version int, attrs Object) *Node {
	if version == 2 {
		return &Node{File: GroupFile, Doc: objectOf("zarr_format", 2), Attrs: attrs}
	}
	return &Node{File: File3, Doc: objectOf("zarr_format", 3, "node_type", "group"), Attrs: attrs}
}

// Version is 2 or 3.
func (n *Node) Version() int {
	if n.File == File3 {
		return 3
	}
	return 2
}

func (n *Node) kind() (kind string) {
	n.Doc.Get("node_type", &kind)
	return kind
}

// IsArray reports whether the node is an array, and not a group.
func (n *Node) IsArray() bool { return n.File == ArrayFile || n.File == File3 && n.kind() == "array" }

// Main is the content of the node's File.
func (n *Node) Main() Object {
	doc := n.Doc.Without()
	if n.Version() == 3 {
		doc.Set("attributes", n.Attrs)
	}
	return doc
}

// Shape is the length of an array's axes, or nil if the document lacks them.
func (n *Node) Shape() (shape nd.Shape) {
	n.Doc.Get("shape", &shape)
	return shape
}

// SameLayout reports whether two arrays store and read their chunks in the same
// way, however their documents spell it.
func (n *Node) SameLayout(other *Node) bool {
	layout := func(n *Node) *Array {
		a, err := (&Node{File: n.File, Doc: n.Doc}).Array()
		if err == nil {
			a.Info.Shape, a.Info.Dims = nil, nil
		}
		return a
	}
	return reflect.DeepEqual(layout(n), layout(other))
}
