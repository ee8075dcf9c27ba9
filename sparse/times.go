package sparse

import (
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/nd"
)

// notATime is NumPy's NaT, and TileDB's fill value for times. Arrow has null for it.
const notATime = math.MinInt64

const secondsInDay = 24 * 60 * 60

// rescaler converts counts of one unit of time to another, if that is exact.
func rescaler(from, to string) func(int64) (int64, bool) {
	months := map[string]int64{"Y": 12, "M": 1}
	switch {
	case from == to:
		return func(v int64) (int64, bool) { return v, true }
	case months[from] > 0:
		onward, step := rescaler("D", to), months[from]
		return func(v int64) (int64, bool) {
			days, ok := onward(time.Date(1970, time.Month(1+v*step), 1, 0, 0, 0, 0, time.UTC).Unix() / secondsInDay)
			return days, ok && v > math.MinInt32 && v < math.MaxInt32
		}
	case months[to] > 0:
		toDays, step := rescaler(from, "D"), months[to]
		return func(v int64) (int64, bool) {
			days, ok := toDays(v)
			year, month, day := time.Unix(days*secondsInDay, 0).UTC().Date()
			count := int64(year-1970)*12 + int64(month-1)
			return count / step, ok && days > math.MinInt32 && days < math.MaxInt32 && day == 1 && count%step == 0
		}
	}
	a, b := predicate.UnitSeconds[from], predicate.UnitSeconds[to]
	ratio := new(big.Rat).Quo(big.NewRat(a[0], a[1]), big.NewRat(b[0], b[1]))
	if !ratio.Num().IsInt64() || !ratio.Denom().IsInt64() {
		return func(v int64) (int64, bool) { return 0, v == 0 }
	}
	times, over := ratio.Num().Int64(), ratio.Denom().Int64()
	most := math.MaxInt64 / times
	return func(v int64) (int64, bool) { return v / over * times, v%over == 0 && v/over <= most && v/over >= -most }
}

// exportTimes converts times to the unit that [Select.arrowType] gives them.
func exportTimes(c column.Column, t nd.Type) (column.Column, error) {
	counts, unit := recast.Slice[int64](c.Data), t.Unit
	if slices.Contains(counts, notATime) {
		c.Valid = slices.Clone(c.Valid)
		for i, v := range counts {
			if v == notATime {
				setNull(&c, i)
			}
		}
	}
	if coarse, ok := arrowUnits[unit]; ok {
		unit = coarse.String()
	}
	out := column.Column{Size: 8, Valid: c.Valid}
	if isDate(t) {
		unit, out.Size = "D", 4
	} else if unit == t.Unit {
		return c, nil
	}
	out.Data = make([]byte, out.Size*len(counts))
	rescale := rescaler(t.Unit, unit)
	for i, count := range counts {
		switch v, ok := rescale(count); {
		case c.Null(i):
		case !ok || out.Size == 4 && v != int64(int32(v)):
			return c, format.Markf(nd.ErrConvert, "%d of %v is beyond Arrow's times"+askRaw, count, t)
		default:
			putBits(out.Cell(i), uint64(v))
		}
	}
	return out, nil
}
