package message

import "github.com/ndslab/ndslab/internal/format/hdf5/wire"

// Fill is the value of cells that were never written.
//
//	old:  size (4), value
//	1, 2: version, allocation time, write time, defined, [size (4), value]
//	3:    version, flags (allocation time, write time, undefined, has value), [size (4), value]
type Fill struct {
	Version   uint8 // 0 for the old message, or for none
	AllocTime uint8 // 1 early, 2 late, 3 chunk by chunk
	WriteTime uint8 // 0 on allocation, 1 never, 2 if the user set a value
	Undefined bool
	Value     []byte // one stored cell; empty for zeros
}

// ParseFill parses a fill value message.
func ParseFill(data []byte) (Fill, error) {
	c := wire.Sizes{}.Cursor("a fill value", data)
	f := Fill{Version: c.Version(1, 3)}
	var stored bool
	if f.Version < 3 {
		f.AllocTime, f.WriteTime, stored = c.U8(), c.U8(), c.U8() != 0
		f.Undefined = !stored
	} else {
		flags := c.U8()
		f.AllocTime, f.WriteTime = flags&3, flags>>2&3
		f.Undefined, stored = flags&(1<<4) != 0, flags&(1<<5) != 0
	}
	if stored {
		f.Value = c.Bytes(int(max(int32(c.U32()), 0))) // HDF5 1.6 wrote -1 for no value
	}
	return f, c.Err()
}

// ParseOldFill parses the fill value message of HDF5 1.4 and before.
func ParseOldFill(data []byte) (Fill, error) {
	c := wire.Sizes{}.Cursor("a fill value", data)
	value := c.Bytes(int(c.U32()))
	return Fill{Value: value}, c.Err()
}
