package object

import "github.com/ndslab/ndslab/internal/locate"

// Options are the settings that every call shares. The root package documents them.
type Options = locate.Options
