package view

import (
	"github.com/ndslab/ndslab/internal/compare"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

var defaultFills = []nd.Array{
	nd.Scalar[int8](-127), nd.Scalar[int16](-32767), nd.Scalar[int32](-2147483647), nd.Scalar[int64](-9223372036854775806),
	nd.Scalar[uint8](255), nd.Scalar[uint16](65535), nd.Scalar[uint32](4294967295), nd.Scalar[uint64](18446744073709551614),
	nd.Scalar[float32](9.9692099683868690e+36), nd.Scalar(9.9692099683868690e+36),
}

// DefaultFill is what netCDF gives the cells that are never written, in a variable that has no _FillValue.
func DefaultFill(t nd.Type) (_ nd.Array, ok bool) {
	for _, fill := range defaultFills {
		if fill.Type.Equal(t.Native()) {
			return fill, true
		}
	}
	return nd.Array{}, false
}

// HasDefaultFill reports whether an array's fill value is the [DefaultFill] of its type.
func HasDefaultFill(info *format.Info) bool {
	fill, ok := DefaultFill(info.Type)
	return ok && info.Fill.Type.Kind != nd.Invalid && compare.Cells(fill, info.Fill, compare.Tolerance{}).Count == 0
}
