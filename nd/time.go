package nd

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/ndslab/ndslab/internal/recast"
)

// NaT is the Time or Duration that is not a time.
const NaT = math.MinInt64

// timeUnits is the length of each unit in attoseconds, or for the two whose
// length varies, in months.
var timeUnits = map[string]string{
	"Y": "12", "M": "1",
	"W": "604800e18", "D": "86400e18", "h": "3600e18", "m": "60e18", "s": "1e18",
	"ms": "1e15", "us": "1e12", "ns": "1e9", "ps": "1e6", "fs": "1e3", "as": "1",
}

// unitLength reads a unit such as "10ms".
func unitLength(unit string) (length *big.Rat, months bool, err error) {
	name := strings.TrimLeft(unit, "0123456789")
	length, ok := new(big.Rat).SetString(timeUnits[name])
	if multiple := strings.TrimSuffix(unit, name); ok && multiple != "" {
		n, err := strconv.ParseInt(multiple, 10, 32)
		ok = err == nil && n > 0
		length.Mul(length, big.NewRat(n, 1))
	}
	if !ok {
		return nil, false, fmt.Errorf("unknown time unit %q", unit)
	}
	return length, name == "Y" || name == "M", nil
}

// ticks is the integer type that a time is stored as, and any other type itself.
func (t Type) ticks() Type {
	if t.isTime() {
		t.Kind, t.Unit = Int, ""
	}
	return t
}

func compileTime(to, from Type) (kernel, error) {
	if to.Unit == from.Unit || from.Unit == "" { // NumPy's generic unit takes any other
		return compileNumber(to.ticks(), from.ticks()), nil
	}
	toLength, toMonths, toErr := unitLength(to.Unit)
	ratio, fromMonths, fromErr := unitLength(from.Unit)
	if toErr != nil || fromErr != nil || toMonths != fromMonths ||
		!ratio.Quo(ratio, toLength).Num().IsInt64() || !ratio.Denom().IsInt64() {
		return nil, fmt.Errorf("%w %v to %v", ErrConvert, from, to)
	}
	up, down := ratio.Num().Int64(), ratio.Denom().Int64()
	most := math.MaxInt64 / up
	return throughBatches(to, from, func(dst, src []byte) int {
		out := recast.Slice[int64](dst)
		for i, v := range recast.Slice[int64](src) {
			if v == NaT {
				out[i] = v
				continue
			}
			whole := v
			if down > 1 { // a division takes ten times as long as the rest
				whole = v / down
			}
			if whole*down != v || abs(whole) > most {
				return i
			}
			out[i] = whole * up
		}
		return -1
	}), nil
}

// Ticks is a Time or Duration as [Array.Value] gives it.
type Ticks struct {
	Count int64
	Type  Type
}

// String writes a Time in ISO 8601 to the precision of its unit, as NumPy does,
// and a Duration as a count and a unit.
func (t Ticks) String() string {
	if t.Count == NaT {
		return "NaT"
	}
	plain := strings.TrimSpace(fmt.Sprint(t.Count, " ", t.Type.Unit))
	length, months, err := unitLength(t.Type.Unit)
	if t.Type.Kind != Time || err != nil {
		return plain
	}
	name := strings.TrimLeft(t.Type.Unit, "0123456789")
	layout := map[string]string{"Y": "2006", "M": "2006-01", "W": time.DateOnly, "D": time.DateOnly, "h": "2006-01-02T15", "m": "2006-01-02T15:04"}[name]
	total, fraction := new(big.Int).Mul(length.Num(), big.NewInt(t.Count)), new(big.Int)
	if !months {
		total.DivMod(total, big.NewInt(1e18), fraction)
	}
	switch {
	case months && total.BitLen() < 31:
		return time.Date(1970, time.Month(1+total.Int64()), 1, 0, 0, 0, 0, time.UTC).Format(layout)
	case months || total.BitLen() > 55: // beyond what package time can hold
		return plain
	case layout != "":
		return time.Unix(total.Int64(), 0).UTC().Format(layout)
	}
	text := time.Unix(total.Int64(), 0).UTC().Format("2006-01-02T15:04:05")
	if digits := 19 - len(unitDigits(name)); digits > 0 {
		text += "." + fmt.Sprintf("%018d", fraction)[:digits]
	}
	return text
}

// unitDigits is a unit's length in attoseconds, in decimal.
func unitDigits(name string) string {
	length, _ := new(big.Rat).SetString(timeUnits[name])
	return length.Num().String()
}
