package exec

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

func dataLimit() uint64 {
	limit := uint64(unix.RLIM_INFINITY)
	for _, resource := range []int{unix.RLIMIT_AS, unix.RLIMIT_DATA} {
		var r unix.Rlimit
		if unix.Getrlimit(resource, &r) == nil {
			limit = min(limit, r.Cur)
		}
	}
	return limit
}

// addressLimit is what `ulimit -v` allows.
func addressLimit() int64 {
	var r unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &r) != nil {
		return unlimited
	}
	return int64(min(r.Cur, unlimited))
}

// addressesInUse is what counts against that limit, or 0 if there is no /proc to tell.
func addressesInUse() int64 {
	statm, _ := os.ReadFile("/proc/self/statm")
	size, _, _ := strings.Cut(string(statm), " ")
	pages, _ := strconv.ParseInt(size, 10, 64)
	return pages * int64(os.Getpagesize())
}

// canMap asks the kernel for the memory that Go's allocator is about to ask for.
func canMap(n int) bool {
	b, err := unix.Mmap(-1, 0, n+arena, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	return err == nil && unix.Munmap(b) == nil
}

// adviseHugePages makes the first touch of fresh memory about four times as fast. It takes in
// the whole pages that b lies in, since Go gives the rest of them to the next buffers.
func adviseHugePages(b []byte) {
	first := uintptr(unsafe.Pointer(&b[0]))
	start, end := first&^(hugePage-1), (first+uintptr(len(b))+hugePage-1)&^(hugePage-1)
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_HUGEPAGE) // only a hint
}

// populate does the work of a first write to the page that starts at b, and changes no byte.
func populate(b *byte) {
	_, _, _ = unix.RawSyscall(unix.SYS_MADVISE, uintptr(unsafe.Pointer(b)), 1, unix.MADV_POPULATE_WRITE) // only a hint, which needs Linux 5.14
}

// unmapCode drops the mapping that holds this code. What runs again comes back from the page cache.
func unmapCode() {
	here, _, _, _ := runtime.Caller(0)
	maps, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(maps)) {
		var start, end uintptr
		if _, err := fmt.Sscanf(line, "%x-%x r-xp", &start, &end); err == nil && start <= here && here < end {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED) // only a hint
		}
	}
}
