package pages

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// mapped returns memory outside the heap, which no other test has advised. It starts and ends on huge pages.
func mapped(t *testing.T, hugePages int) []byte {
	all, err := unix.Mmap(-1, 0, (hugePages+1)*hugePage, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(all) })
	return all[-uintptr(unsafe.Pointer(&all[0]))%hugePage:][:hugePages*hugePage]
}

// isAdvised reports whether a mapping that asks for huge pages starts where memory does.
func isAdvised(t *testing.T, memory []byte) bool {
	maps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		t.Skip(err)
	}
	_, own, found := strings.Cut("\n"+string(maps), fmt.Sprintf("\n%08x-", uintptr(unsafe.Pointer(&memory[0]))))
	_, flags, _ := strings.Cut(own, "VmFlags:")
	flags, _, _ = strings.Cut(flags, "\n")
	return found && strings.Contains(flags, " hg")
}

func TestHugePagesObeyGODEBUG(t *testing.T) {
	probe := mapped(t, 1)
	if unix.Madvise(probe, unix.MADV_HUGEPAGE) != nil || !isAdvised(t, probe) {
		t.Skip("this system has no huge pages")
	}
	for setting, want := range map[string]bool{"": true, "disablethp=0": true, "disablethp=1": false, "cpu.avx2=off,disablethp=1": false} {
		t.Setenv("GODEBUG", setting)
		memory := mapped(t, 3)[hugePage : 2*hugePage]
		adviseHugePages(memory[100 : worthHugePages+100])
		if got := isAdvised(t, memory); got != want {
			t.Errorf("GODEBUG=%s: huge pages are %v, want %v", setting, got, want)
		}
	}
}

func TestPopulateSuppliesEveryPageAndChangesNoByte(t *testing.T) {
	if unix.Madvise(mapped(t, 1), unix.MADV_POPULATE_WRITE) != nil {
		t.Skip("this system can't populate pages")
	}
	memory, page := mapped(t, 3), unix.Getpagesize()
	memory[0], memory[1] = 7, 9
	job := hugePages{memory[1 : len(memory)-1], 1}
	job.Take(0, 1)
	job.Take(1, 3)
	present := make([]byte, len(memory)/page)
	start, states := unsafe.Pointer(&memory[0]), unsafe.Pointer(&present[0])
	if _, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(start), uintptr(len(memory)), uintptr(states)); errno != 0 {
		t.Fatal(errno)
	}
	for i, state := range present {
		if state&1 == 0 {
			t.Fatalf("page %d of %d is missing", i, len(present))
		}
	}
	if memory[0] != 7 || memory[1] != 9 {
		t.Errorf("the first bytes became %v", memory[:2])
	}
}
