package lz

import (
	"cmp"
	"slices"
)

const (
	maxClasses = 12
	// A segment joins a class within this distance, and stays in that of the last segment a little further.
	alike, stillAlike = 9, 12
	// A class of little mass joins a larger one within this distance, since a trial would take too long. The further, the less mass.
	roughlyAlike = 24
	// A class is tried again after this mass, and then after twice as much each time.
	firstTrusted, mostDoublings = 512 << 10, 3
	// longTrusted is the plans that a trial serves, where another is not worth making soon.
	longTrusted = 8
)

// class is segments with about the same traits.
type class struct {
	traits
	ladder
	plain   bool // its trial found that chains gain little over runs, so the optimal search may not either
	trials  int
	agreed  bool // the last two chose the same search
	since   int  // the mass that it has had since the last
	trusted int  // the mass after which the next is due

	// These are bits for a densityUnit: in the plan of the last trial, and in the last plan.
	usual, recent int

	progress
}

// progress is a class's part in the plan in hand.
type progress struct {
	mass   int
	chosen int // a rung
	// Some of its segments, up to a mass, take a faster rung.
	faster, fasterMass int

	done    int // mass
	spent   int // bits
	pace    int // the bits for a densityUnit that the chosen rung last took
	overrun int // the bits by which the faster rung has taken more than its sample promised
	audited bool
}

// classify gives each segment a class, and lists those that have any, heaviest first.
func (t *plan) classify() (present []*class) {
	if len(t.classes) > maxClasses*2/3 {
		t.classes = slices.DeleteFunc(t.classes, func(c class) bool { return c.mass == 0 })
	}
	t.classes = slices.Grow(t.classes, maxClasses-len(t.classes))
	for i := range t.classes {
		t.classes[i].settle()
	}
	var c *class
	total := 0
	for i := range t.segments {
		s := &t.segments[i]
		if c == nil || c.distance(&s.traits) > stillAlike {
			c = t.classOf(&s.traits)
		}
		s.class, c.mass, total = c, c.mass+s.mass, total+s.mass
	}
	for i := range t.classes {
		if t.classes[i].mass > 0 {
			present = append(t.present[:len(present)], &t.classes[i])
		}
	}
	slices.SortStableFunc(present, func(a, b *class) int { return b.mass - a.mass })
	for i, c := range slices.Backward(present[1:]) {
		other := slices.MinFunc(present[:i+1], func(a, b *class) int { return a.distance(&c.traits) - b.distance(&c.traits) })
		if far := other.distance(&c.traits); c.trials > 0 || far > roughlyAlike || c.mass*max(far, stillAlike) > total*stillAlike/6 {
			continue
		}
		for k := range t.segments {
			if t.segments[k].class == c {
				t.segments[k].class = other
			}
		}
		other.mass, c.mass = other.mass+c.mass, 0
	}
	return slices.DeleteFunc(present, func(c *class) bool { return c.mass == 0 })
}

// settle ends a class's part in a plan.
func (c *class) settle() {
	if c.mass > 0 {
		c.recent = c.spent * densityUnit / c.mass
		c.usual = cmp.Or(c.usual, c.recent)
	}
	c.progress = progress{}
}

// drifted says that the class no longer compresses as it did at its trial, though it looks the same.
func (c *class) drifted() bool {
	return c.traits[flatTrait] == 0 && c.usual > 0 && 4*max(c.usual, c.recent) > 5*min(c.usual, c.recent)+densityUnit
}

// classOf finds the nearest class, or starts one.
func (t *plan) classOf(u *traits) *class {
	var nearest *class
	for i := range t.classes {
		if c := &t.classes[i]; nearest == nil || c.distance(u) < nearest.distance(u) {
			nearest = c
		}
	}
	if nearest != nil && (nearest.distance(u) <= alike || len(t.classes) == maxClasses) {
		return nearest
	}
	t.classes = append(t.classes, class{traits: *u})
	return &t.classes[len(t.classes)-1]
}

// first is the number of a class's first segment.
func (t *plan) first(c *class) int {
	return slices.IndexFunc(t.segments, func(s plannedSegment) bool { return s.class == c })
}

// typical is a segment of a class. It is another for each trial.
func (t *plan) typical(c *class) int {
	eighths := [...]int{5, 3, 7, 4}
	before := c.mass * eighths[c.trials%4] / 8
	return slices.IndexFunc(t.segments, func(s plannedSegment) bool {
		if s.class == c {
			before -= s.mass
		}
		return before < 0
	})
}

// due says whether a class needs a trial, given the goal of the heavier ones.
func (c *class) due(others int, o *Options) bool {
	if c.trials == 0 {
		return o.Effort > Quick || c.traits[flatTrait] > 0 || c.since > quickUntil
	}
	return c.drifted() || c.doubtful(others, o) || c.since-c.mass >= c.trusted || c.guessed && !negligible(c.bits(c.best), others)
}

// trust sets how long the trial just made serves. That is longer if another would take
// long, as with roomy tables, if two have agreed, or if one could only gain speed, since the size is clearly reached.
func (c *class) trust(o *Options) {
	r := c.rungs[c.best]
	reached := o.Zlib == 0 && r.method == method{effort: o.Effort} || 16*r.bits < 15*r.goal
	if c.trusted = firstTrusted << min(c.trials-1, mostDoublings); !c.guessed && (reached || c.agreed || o.Roomy > 0 && o.Effort == Quick) {
		c.trusted = max(c.trusted, longTrusted*c.mass)
	}
}

// doubtful says that one sample has shown the best search to be barely good enough, and that another is worth its time.
func (c *class) doubtful(others int, o *Options) bool {
	r := c.rungs[c.best]
	barely := 3*r.bits > 2*r.goal+o.allowed(r.goal)
	// With a wide window, what chains gain over cells differs much from place to place.
	risky := o.Repeats && o.Effort > Quick && r.cells.size > 0
	return c.trials == 1 && !c.guessed && c.since > 5*segmentSize && 4*c.goal() > others && (barely || risky || o.errsAt(c.density))
}

// goal is the bits that the reference would take for the class.
func (c *class) goal() int { return c.density * c.mass / densityUnit }

func (c *class) bits(rung int) int { return c.goal() * c.rungs[rung].bits / c.rungs[rung].goal }

// believed is bits, but for half of what the sample promises beyond the goal.
func (c *class) believed(rung int) int { return max(c.bits(rung), (c.bits(rung)+c.goal())/2) }
