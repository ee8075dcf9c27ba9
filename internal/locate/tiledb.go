package locate

import "github.com/ndslab/ndslab/internal/format/tiledb"

func init() { formats = append(formats, tiledb.Format{}) }
