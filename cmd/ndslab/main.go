// Command ndslab lists, reads, converts and queries arrays in HDF5, TileDB and Zarr.
package main

import (
	"os"

	"github.com/ndslab/ndslab/internal/cli"
	_ "github.com/ndslab/ndslab/storage/azure"
	_ "github.com/ndslab/ndslab/storage/gcs"
	_ "github.com/ndslab/ndslab/storage/hdfs"
	_ "github.com/ndslab/ndslab/storage/http"
	_ "github.com/ndslab/ndslab/storage/s3"
)

func main() { os.Exit(cli.Main()) }
