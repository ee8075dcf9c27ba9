package format

// Advice is an error that an option of the call would avoid. A front end may add how it spells that.
type Advice struct {
	Err    error
	Option string // as the C interface names it
}

func (a Advice) Error() string { return a.Err.Error() }
func (a Advice) Unwrap() error { return a.Err }
