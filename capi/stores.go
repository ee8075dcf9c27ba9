//go:build cgo

package main

// The library reaches every kind of store.
import (
	_ "github.com/ndslab/ndslab/storage/azure"
	_ "github.com/ndslab/ndslab/storage/gcs"
	_ "github.com/ndslab/ndslab/storage/hdfs"
	_ "github.com/ndslab/ndslab/storage/http"
	_ "github.com/ndslab/ndslab/storage/s3"
)
