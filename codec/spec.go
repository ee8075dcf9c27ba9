package codec

import (
	"fmt"
	"strconv"
	"strings"
)

// Spec is a chain as users write it, such as "shuffle,gzip:4". It names no
// framing: each format turns it into the [Chain] that its other readers expect.
// A nil Spec leaves the choice open; an empty one is "none".
type Spec []Step

// Step is one name in a Spec and the arguments that follow it, as in "blosc:zstd:3".
type Step struct {
	Name string
	Args []string
}

// Parse reads a Spec. Names ignore letter case and spaces. The empty text gives nil.
func Parse(text string) (Spec, error) {
	text = strings.ToLower(strings.Join(strings.Fields(text), ""))
	switch text {
	case "":
		return nil, nil
	case "none":
		return Spec{}, nil
	}
	var spec Spec
	for step := range strings.SplitSeq(text, ",") {
		parts := strings.Split(step, ":")
		if parts[0] == "" {
			return nil, fmt.Errorf("codec %q has an empty step; write it like shuffle,gzip:4", text)
		}
		spec = append(spec, Step{Name: parts[0], Args: parts[1:]})
	}
	return spec, nil
}

func (s Spec) String() string {
	if len(s) == 0 {
		return "none"
	}
	steps := make([]string, len(s))
	for i, step := range s {
		steps[i] = step.String()
	}
	return strings.Join(steps, ",")
}

func (s Step) String() string { return strings.Join(append([]string{s.Name}, s.Args...), ":") }

// Level is the step's only argument, a number from lo to hi, or def if it has none.
func (s Step) Level(def, lo, hi int) (int, error) {
	if len(s.Args) == 0 {
		return def, nil
	}
	level, err := strconv.Atoi(s.Args[0])
	if err != nil || len(s.Args) > 1 || level < lo || level > hi {
		return 0, fmt.Errorf("codec %v: %s takes one level from %d to %d", s, s.Name, lo, hi)
	}
	return level, nil
}
