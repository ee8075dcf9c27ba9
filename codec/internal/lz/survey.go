package lz

// glance is what a quick look at a segment tells of how it will compress.
type glance struct {
	traits
	mass   int  // the bytes outside long runs, and a little for the others
	live   bool // some of it lies outside long runs
	afar   int  // the distance of a long repeat, or 0
	period int  // at which its long runs repeat, but for those that matter little
}

// deadMass is that of 64 bytes in a long run.
const deadMass = 2

// shortPlanes is the size up to which the planes of a shuffle have only a few segments each.
const shortPlanes = 32 * segmentSize

// stride is the segments of which only the last is measured, if it is much like the one before them.
const stride = 4

// survey looks at the segments of data from a position on. It must be given all of them in turn.
func (p *Parser) survey(segments []plannedSegment, data []byte, start int) {
	var maps [stride]liveMap
	span := func(i int) (int, int) { return start + i*segmentSize, min(start+(i+1)*segmentSize, len(data)) }
	var before traits
	for first := 0; first < len(segments); first += stride {
		some := segments[first:min(first+stride, len(segments))]
		for i := range some {
			from, to := span(first + i)
			maps[i] = liveMap{}
			maps[i].fill(data, from, to)
		}
		from, to := span(first + len(some) - 1)
		last := maps[len(some)-1].traits(data[from:to])
		steady := first > 0 && len(data) > shortPlanes && last[flatTrait] == 0 && last.distance(&before) <= alike/2
		for i := range some {
			from, to := span(first + i)
			m, t := &maps[i], last
			if i < len(some)-1 && (!steady || m.flat(to-from)) {
				t = m.traits(data[from:to])
			}
			some[i].glance = p.glanceAt(m, t, data, from, to)
		}
		before = last
	}
}

// flat says that too little of a segment is live to judge, or to take long.
func (m *liveMap) flat(n int) bool { return 8*group*m.live < n }

func (m *liveMap) traits(segment []byte) traits {
	if m.flat(len(segment)) {
		return traits{flatTrait: yes}
	}
	var places [sampledGroups]uint16
	return traitsOf(segment, m.sample(places[:0]))
}

// glanceAt adds to the traits of a segment what its map and the scout tell.
func (p *Parser) glanceAt(m *liveMap, t traits, data []byte, start, end int) glance {
	g := glance{traits: t, mass: 1 + group*m.live + deadMass*m.groups/4, live: m.live > 0, period: m.period(data[start:end])}
	if g.live {
		defer p.scout.enter(data, start, end)
	}
	if m.flat(end - start) {
		return g
	}
	repeat := func(end int) int {
		if distance := p.scout.look(data, start, end, g.period); distance <= start {
			return distance
		}
		return 0
	}
	if len(data) <= shortPlanes { // a plane may end in the middle, so a repeat before that does not make the class
		g.afar = repeat((start + end) / 2)
	}
	if distance := repeat(end); distance > 0 {
		g.afar, g.traits[afarTrait] = distance, yes
	}
	return g
}
