package main

import (
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func mapArena(size int) (*os.File, []byte, error) {
	fd, err := unix.MemfdCreate("arena", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, nil, err
	}
	file := os.NewFile(uintptr(fd), "arena")
	if err := file.Truncate(int64(size)); err != nil {
		return nil, nil, err
	}
	arena, err := unix.Mmap(fd, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return file, arena, err
}

func startChild(cmd *exec.Cmd, arena *os.File) error {
	cmd.ExtraFiles = []*os.File{arena}
	// A suspended child would never see its input close.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd.Start()
}

func suspend(p *os.Process) error { return p.Signal(syscall.SIGSTOP) }
func resume(p *os.Process) error  { return p.Signal(syscall.SIGCONT) }

// processTime is the CPU time of all threads.
func processTime() (time.Duration, error) {
	var t unix.Timespec
	err := unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &t)
	return time.Duration(t.Nano()), err
}

// holdToCore confines the threads to one of the allowed cores, counted round and round, until
// release is called. A failure costs only steadiness, so it is ignored.
func holdToCore(threads []int, nth int) (release func()) {
	var allowed, one unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return func() {}
	}
	for core, left := 0, nth%allowed.Count(); one.Count() == 0; core++ {
		if allowed.IsSet(core) {
			if left--; left < 0 {
				one.Set(core)
			}
		}
	}
	confine := func(set *unix.CPUSet) {
		for _, thread := range threads {
			_ = unix.SchedSetaffinity(thread, set)
		}
	}
	confine(&one)
	return func() { confine(&allowed) }
}
