package picture

import (
	"errors"
	"image/color"
	"math"
	"slices"
)

// Scale says how values become colours or heights.
type Scale struct {
	Log      bool
	Min, Max *float64 // nil chooses from the data
}

// limits is a Scale, settled for one panel.
type limits struct {
	lo, hi float64
	log    bool
	// bent says that the scale is linear up to knee, and logarithmic from there to its peaks.
	bent bool
	knee float64
}

// kneePlace is how much of a bent scale is linear.
const kneePlace = 0.3

func (s Scale) check() error {
	if s.Min != nil && s.Max != nil && !(*s.Min < *s.Max) {
		return errors.New("the low limit must be below the high one")
	}
	if s.Log && (s.Min != nil && *s.Min <= 0 || s.Max != nil && *s.Max <= 0) {
		return errors.New("the limits of a log scale must be above 0")
	}
	return nil
}

func (l limits) words() string {
	if l.log {
		return ", logarithmic"
	} else if l.bent {
		return ", logarithmic above " + short(l.knee)
	}
	return ""
}

// settle takes all of a line's values, and the middle 99% of a map's, so that a few hot
// pixels do not flatten the rest. Peaks far above those get the top of the scale to themselves.
func (s Scale) settle(p panel) limits {
	if p.cyclic {
		return limits{lo: -math.Pi, hi: math.Pi}
	}
	values := slices.DeleteFunc(sorted(slices.Concat(p.values, p.low, p.high)), func(v float64) bool { return s.Log && v <= 0 })
	if len(values) == 0 {
		values = []float64{1}
	}
	top := values[len(values)-1]
	l := limits{lo: values[0], hi: top, log: s.Log}
	if lo, hi := bulk(values); p.peaks {
		// Where nearly all is zero, the knee is the least count above that.
		next := max(slices.IndexFunc(values, func(v float64) bool { return v > lo }), 0)
		l.lo, l.knee = lo, max(hi, values[next])
		l.bent = !s.Log && s.Min == nil && s.Max == nil && lo < l.knee && top/4-lo/4 > l.knee-lo
	} else if p.y.bins > 1 && lo < hi {
		l.lo, l.hi = lo, hi
	}
	if s.Min != nil {
		l.lo = *s.Min
	}
	if s.Max != nil {
		l.hi = *s.Max
	}
	if room := max(math.Abs(l.lo), 1e-300) / 2; l.hi <= l.lo && s.Max == nil {
		l.hi = l.lo + room
		if l.lo == 0 {
			l.hi = 1
		}
	} else if l.hi <= l.lo {
		l.lo = l.hi - max(math.Abs(l.hi), 1e-300)/2
	}
	return l
}

// place is how far from the low limit to the high one a value lies, from 0 to 1.
func (l limits) place(v float64) float64 {
	if v <= l.lo {
		return 0
	}
	if l.log {
		return min(math.Log(v/l.lo)/math.Log(l.hi/l.lo), 1)
	}
	if l.bent && v > l.knee {
		return min(kneePlace+(1-kneePlace)*l.above(v)/l.above(l.hi), 1)
	} else if l.bent {
		return kneePlace * (v/2 - l.lo/2) / (l.knee/2 - l.lo/2)
	}
	return min((v/2-l.lo/2)/(l.hi/2-l.lo/2), 1) // halves cannot overflow
}

// above is the logarithm of how many times as far from the low limit as the knee a value lies.
func (l limits) above(v float64) float64 { return math.Log(v/2-l.lo/2) - math.Log(l.knee/2-l.lo/2) }

// Normalize implements plot.Normalizer, so that a colour bar's ticks lie at their colours.
func (l limits) Normalize(_, _, v float64) float64 { return l.place(v) }

// ramp is colours at even steps.
type ramp []uint32

// Both follow Matplotlib's public-domain maps: viridis, and twilight, whose ends meet.
var (
	sequential = ramp{0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725}
	cyclic     = ramp{0xe2d9e2, 0x95b5c7, 0x6276ba, 0x592a8f, 0x2f1436, 0x741e4f, 0xb25652, 0xcca389, 0xe2d9e2}

	gapColour     = color.RGBA{0x99, 0x99, 0x99, 0xff}
	missingColour = color.RGBA{R: 0xff, B: 0xff, A: 0xff}
)

func (r ramp) at(place float64) color.RGBA {
	step := min(int(place*float64(len(r)-1)), len(r)-2)
	part := place*float64(len(r)-1) - float64(step)
	mix := func(shift int) uint8 {
		return uint8(float64(uint8(r[step]>>shift))*(1-part) + float64(uint8(r[step+1]>>shift))*part)
	}
	return color.RGBA{mix(16), mix(8), mix(0), 0xff}
}
