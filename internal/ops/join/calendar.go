package join

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ndslab/ndslab/internal/lazy"
)

// timeUnit is a unit that has one length in every calendar.
type timeUnit struct {
	length time.Duration
	names  []string // the first is the one to write
}

// timeUnits run from the longest.
var timeUnits = []timeUnit{
	{24 * time.Hour, []string{"days", "day", "d"}},
	{time.Hour, []string{"hours", "hour", "hrs", "hr", "h"}},
	{time.Minute, []string{"minutes", "minute", "mins", "min"}},
	{time.Second, []string{"seconds", "second", "secs", "sec", "s"}},
	{time.Millisecond, []string{"milliseconds", "millisecond", "msec", "ms"}},
	{time.Microsecond, []string{"microseconds", "microsecond", "usec", "us"}},
	{time.Nanosecond, []string{"nanoseconds", "nanosecond", "ns"}},
}

const standard, proleptic = "standard", "proleptic_gregorian"

// calendarNamed is the one name of a CF calendar that has several.
func calendarNamed(name string) string {
	name = strings.ToLower(name)
	return cmp.Or(map[string]string{"": standard, "gregorian": standard, "365_day": "noleap", "366_day": "all_leap"}[name], name)
}

// sameDays reports whether two calendars count the same days, if under other names.
func sameDays(a, b string) bool {
	return a == b || a == standard && b == proleptic || a == proleptic && b == standard
}

// clock is CF time units, understood.
type clock struct {
	unit  time.Duration
	since string   // the epoch, as written
	epoch *big.Int // in nanoseconds, from a day that depends on the calendar
}

var clockSyntax = lazy.Regexp(`^(\w+) +since +((\d{1,4})(?:-(\d\d?)(?:-(\d\d?))?)?` +
	`(?:[T ]+(\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d{0,9})0*)?)?)?)? *(?:Z|UTC|GMT|([+-])(\d\d?)(?::?(\d\d))?)?)$`)

func parseClock(units, calendar string) (clock, error) {
	parts := clockSyntax().FindStringSubmatch(units)
	if parts == nil {
		return clock{}, fmt.Errorf("the units %q are no time since a date", units)
	}
	i := slices.IndexFunc(timeUnits, func(u timeUnit) bool { return slices.Contains(u.names, strings.ToLower(parts[1])) })
	if i < 0 {
		return clock{}, fmt.Errorf("%q are not of one known length", parts[1])
	}
	number := func(text string) int64 {
		n, _ := strconv.ParseInt(text, 10, 64) // it is a few digits, or none for 0
		return n
	}
	day, ok := dayNumber(calendar, number(parts[3]), number(cmp.Or(parts[4], "1")), number(cmp.Or(parts[5], "1")))
	hour, minute, second := number(parts[6]), number(parts[7]), number(parts[8])
	if !ok || hour > 23 || minute > 59 || second > 59 {
		return clock{}, fmt.Errorf("%q is not a known date of the calendar %q", parts[2], calendar)
	}
	zone := number(parts[10]+"1") * (60*number(parts[11]) + number(parts[12]))
	epoch := big.NewInt(((day*24+hour)*60+minute-zone)*60 + second)
	epoch.Mul(epoch, big.NewInt(int64(time.Second)))
	epoch.Add(epoch, big.NewInt(number((parts[9] + "000000000")[:9])))
	return clock{timeUnits[i].length, parts[2], epoch}, nil
}

// dayNumber counts the days to a date. The Julian and Gregorian calendars share one count.
func dayNumber(calendar string, year, month, day int64) (n int64, ok bool) {
	if calendar == standard {
		switch date := year*10000 + month*100 + day; {
		case date >= 15821015:
			calendar = proleptic
		case date <= 15821004:
			calendar = "julian"
		}
	}
	lengths := []int64{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}
	var leap bool
	switch calendar {
	case proleptic:
		n = 365*year + (year+3)/4 - (year+99)/100 + (year+399)/400
		leap = year%4 == 0 && (year%100 != 0 || year%400 == 0)
	case "julian":
		n, leap = 365*year+(year+3)/4-2, year%4 == 0
	case "noleap":
		n = 365 * year
	case "all_leap":
		n, leap = 366*year, true
	case "360_day":
		n, lengths = 360*year, slices.Repeat([]int64{30}, 12)
	default:
		return 0, false
	}
	if leap {
		lengths[1]++
	}
	if month < 1 || month > 12 || day < 1 || day > lengths[month-1] || year == 0 && calendar == "julian" {
		return 0, false
	}
	for _, length := range lengths[:month-1] {
		n += length
	}
	return n + day - 1, true
}

// counts reports whether a unit counts both c's unit and the time between the epochs of c and other.
func (c clock) counts(unit time.Duration, other clock) bool {
	apart := new(big.Int).Sub(c.epoch, other.epoch)
	return c.unit%unit == 0 && apart.Rem(apart, big.NewInt(int64(unit))).Sign() == 0
}

// rebase takes a count on one clock to that on another: (count*mul + add) / div.
type rebase struct{ mul, add, div *big.Int }

func rebasing(from, to clock) *rebase {
	r := &rebase{big.NewInt(int64(from.unit)), new(big.Int).Sub(from.epoch, to.epoch), big.NewInt(int64(to.unit))}
	common := new(big.Int).GCD(nil, nil, r.mul, r.div)
	common.GCD(nil, nil, common, r.add)
	for _, n := range []*big.Int{r.mul, r.add, r.div} {
		n.Quo(n, common)
	}
	return r
}
