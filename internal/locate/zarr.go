package locate

import "github.com/ndslab/ndslab/internal/format/zarr"

func init() { formats = append(formats, zarr.Format{}) }
