package format

// Linker is a Container whose objects may lie in other containers of its store.
type Linker interface {
	// Linked names those that it has opened so far.
	Linked() []string
}
