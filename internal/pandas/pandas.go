// Package pandas reads what pandas notes in the metadata of an Arrow or Parquet table.
package pandas

import (
	"encoding/json"
	"fmt"
)

// Key is that of the note.
const Key = "pandas"

// Range is a frame's RangeIndex, which has no column: the note alone holds it.
type Range struct {
	Name              string
	Unnamed           bool // Name is the one that pyarrow gives such an index
	Start, Stop, Step int64
}

// Index is the range in a note, unless it is just the rows' numbers from 0.
func Index(note string) (r Range, ok bool) {
	var frame struct {
		Levels []json.RawMessage `json:"index_columns"`
	}
	var level struct {
		Kind              string
		Name              any
		Start, Stop, Step int64
	}
	if json.Unmarshal([]byte(note), &frame) != nil || len(frame.Levels) != 1 ||
		json.Unmarshal(frame.Levels[0], &level) != nil || level.Kind != "range" || level.Step == 0 {
		return r, false
	}
	r = Range{fmt.Sprint(level.Name), level.Name == nil, level.Start, level.Stop, level.Step}
	if r.Unnamed {
		r.Name = "__index_level_0__"
	}
	return r, !r.Unnamed || r.Start != 0 || r.Step != 1
}

// Len counts the rows that the range is for.
func (r Range) Len() int64 {
	switch {
	case r.Step > 0 && r.Start < r.Stop:
		return int64((uint64(r.Stop-r.Start)-1)/uint64(r.Step) + 1)
	case r.Step < 0 && r.Start > r.Stop:
		return int64((uint64(r.Start-r.Stop)-1)/uint64(-r.Step) + 1)
	}
	return 0
}
