package main

// ballast is never touched, so it takes no memory. Each collection scans all of the library's
// variables, and without this, many small calls would start one for every 2 MiB that they allocate.
var ballast []byte //nolint:unused // it need only be there

func init() { ballast = make([]byte, 8<<20) }
