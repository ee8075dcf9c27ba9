package tiledb

import (
	"slices"

	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/nd"
)

// settings gives the Settings of the Info.
func (d *dense) settings() map[string]string {
	settings := map[string]string{}
	if name := d.columns[0].attr.Name; len(d.columns) == 1 && d.cell.Kind != nd.Record && name != anonymous && name != "" {
		settings["attribute"] = name
	}
	if enums := d.describeEnums(); enums != "" {
		settings[enumsSetting] = enums
	}
	usual := datatype.Uint64
	if slices.ContainsFunc(d.info.Origin, func(coord int64) bool { return coord < 0 }) {
		usual = datatype.Int64
	}
	if t := d.dims[0].Type; t != usual {
		settings["dim_type"] = t.String()
	}
	return settings
}
