package main

// #cgo LDFLAGS: -Wl,-wrap,x_cgo_sys_thread_create -Wl,-wrap,mmap -Wl,-wrap,pthread_attr_init
// #include "start.h"
import "C"

import "github.com/ndslab/ndslab/internal/exec"

// threadSize is the address space of a thread: its stack, and the arena that malloc gives it.
const threadSize = 66 << 20

func init() {
	exec.SetAside = func() int64 { return int64(C.set_aside()) }
	exec.FitThreads(threadSize)
}

// go_started returns, as any call into Go does, only once every package is initialised.
//
//export go_started
func go_started() {}
