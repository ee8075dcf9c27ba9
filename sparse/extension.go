package sparse

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ndslab/ndslab/internal/format"
)

// extensionKey names, in a field's metadata, an extension type that arrow-go does not know.
const extensionKey = "ARROW:extension:name"

// plainExtensions mean what they store. Any other may not: a pandas Period is stored as a count from 1970.
var plainExtensions = []string{
	"arrow.bool8", "arrow.fixed_shape_tensor", "arrow.json", "arrow.uuid", "geoarrow.wkb", "geoarrow.wkt", "ogc.wkb",
}

var extensionCures = map[string]string{
	"pandas.period":   "make it times, with to_timestamp(), or text",
	"pandas.interval": "make columns of its left and right ends, or text",
}

// checkExtensions refuses a column that has, at any depth, an extension type whose meaning would be lost.
func checkExtensions(f arrow.Field) error {
	name, extended := f.Metadata.GetValue(extensionKey)
	var inner arrow.Field
	switch t := f.Type.(type) {
	case arrow.ExtensionType:
		name, extended, inner.Type = t.ExtensionName(), true, t.StorageType()
	case *arrow.DictionaryType:
		inner.Type = t.ValueType
	case arrow.ListLikeType:
		inner = t.ElemField()
	}
	if extended && !slices.Contains(plainExtensions, name) {
		cure, known := extensionCures[name]
		if !known {
			cure = "cast it to its storage type, if those values are wanted"
		}
		return format.Unsupportedf("TileDB has no type for the Arrow extension %.80q; %s", name, cure)
	}
	if inner.Type == nil {
		return nil
	}
	return checkExtensions(inner)
}
