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

// survey looks at a segment. It must be given each in turn.
func (p *Parser) survey(data []byte, start, end int) glance {
	var m liveMap
	m.fill(data, start, end)
	g := glance{mass: 1 + group*m.live + deadMass*m.groups/4, live: m.live > 0, period: m.period(data[start:end])}
	if g.live {
		defer p.scout.enter(data, start, end)
	}
	if 8*group*m.live < end-start { // too little to judge, or to take long
		g.traits[flatTrait] = yes
		return g
	}
	var places [sampledGroups]uint16
	g.traits = traitsOf(data[start:end], m.sample(places[:0]))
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
