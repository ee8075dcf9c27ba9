package cli

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/storage"
)

// Extensions that leave the format open, and those that name one which some or all verbs cannot write.
var (
	plainExtensions = strings.Fields(".txt .text .out .log .dat")
	namedExtensions = strings.Fields(`.csv .json .npy .raw .parquet .pq .arrow .arrows .feather .tsv .jsonl .ndjson .npz .mat .pkl
		.xls .xlsx .ods .orc .avro .xml .html .yaml .yml .db .sqlite .fits .nc .png .jpg .jpeg .tif .tiff .svg .pdf .gz .bz2 .xz .zst .zip .tar`)
)

// outputFormat is the format in which to write a file: that of its extension, with which the flags must agree.
func (c *call) outputFormat(file, asked string, byExtension map[string]string) (string, error) {
	if asked = strings.ToLower(asked); asked == "" && c.json {
		asked = "json"
	}
	extension := extensionOf(file)
	if f := locate.Extension("file" + extension); f != nil && byExtension[extension] == "" {
		return "", fmt.Errorf("%s: this verb does not write %s; ndslab copy does", storage.Redact(file), f.Name())
	}
	named, known := byExtension[extension]
	switch {
	case known && asked != "" && asked != named && extension != ".bin":
		return "", fmt.Errorf("a %s file cannot hold %s; change the name or the format", extension, asked)
	case known || extension == "" || slices.Contains(plainExtensions, extension):
		return cmp.Or(asked, named, "text"), nil
	case asked != "" && !slices.Contains(namedExtensions, extension):
		return asked, nil
	}
	return "", fmt.Errorf("this verb does not write %s files; it writes %s and .txt",
		extension, strings.Join(slices.Sorted(maps.Keys(byExtension)), ", "))
}

// extensionOf is the extension of a file or a URL, in lower case.
func extensionOf(file string) string {
	if strings.Contains(file, "://") {
		file, _, _ = strings.Cut(file, "?")
	}
	return strings.ToLower(path.Ext(file))
}
