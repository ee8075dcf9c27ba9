package main

/*
#include <string.h>

#if defined(_WIN32)
static char *none[] = {NULL};
#define environ none // Go asks Windows for each variable as it needs it
#elif defined(__APPLE__)
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#else
extern char **environ;
#endif

static char *variable(int i) { return environ == NULL ? NULL : environ[i]; }

// Whether the environment is `known`: its entries end to end, each with its NUL.
static int environment_is(_GoString_ known) {
	const char *next = _GoStringPtr(known), *end = next + _GoStringLen(known);
	int i = 0;
	for (const char *entry; (entry = variable(i)) != NULL; i++) {
		if (next == end || strcmp(entry, next) != 0) return 0;
		next += strlen(next) + 1;
	}
	return next == end;
}
*/
import "C"

import (
	"os"
	"strings"
	"sync"
	"unsafe"
)

// Through these, os.Setenv and os.Unsetenv also change C's environment. That belongs to
// the host, whose other threads may be using it. Go's runtime promises to keep both names.
var (
	//go:linkname setenvInC runtime._cgo_setenv
	setenvInC unsafe.Pointer
	//go:linkname unsetenvInC runtime._cgo_unsetenv
	unsetenvInC unsafe.Pointer
)

func init() { setenvInC, unsetenvInC = nil, nil }

var environment struct {
	sync.Mutex
	known string
}

// followEnvironment brings Go's copy of the environment, which it took when the
// process began, up to date with the host program's. Otherwise a write could go
// to an endpoint, or with credentials, that the user has since replaced.
func followEnvironment() {
	environment.Lock()
	defer environment.Unlock()
	if C.environment_is(environment.known) != 0 {
		return
	}
	var known strings.Builder
	current := map[string]string{}
	for i := C.int(0); ; i++ {
		variable := C.variable(i)
		if variable == nil {
			break
		}
		entry := C.GoString(variable)
		known.WriteString(entry + "\x00")
		name, value, _ := strings.Cut(entry, "=")
		if _, earlier := current[name]; !earlier {
			current[name] = value
		}
	}
	environment.known = known.String()
	// These calls fail only for names that no one can look up.
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if _, kept := current[name]; !kept {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range current {
		if old, ok := os.LookupEnv(name); !ok || old != value {
			_ = os.Setenv(name, value)
		}
	}
}
