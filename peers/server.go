package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A server is a peer's process. It maps the arena from descriptor 3, and answers each line with
// one that starts with "ok", "missing" or "error". Between requests it is suspended, so that its
// threads can spin as they like while it is timed, and never while another is.
type server struct {
	cmd     *exec.Cmd
	in      io.Writer
	replies *bufio.Reader
	err     error // why it can't answer
}

func missingServer(reason error) *server {
	return &server{err: fmt.Errorf("%w: %w", errMissing, reason)}
}

func (l *lab) startServer(env []string, program string, args ...string) *server {
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stderr = env, os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return &server{err: err}
	}
	if err := startChild(cmd, l.arenaFile); err != nil {
		return missingServer(err)
	}
	return &server{cmd: cmd, in: in, replies: bufio.NewReader(out)}
}

func (s *server) ask(request string) (string, error) {
	if s.err != nil {
		return "", s.err
	}
	line, err := s.exchange(request)
	if err != nil {
		s.err = fmt.Errorf("its process ended: %w", err)
		return "", s.err
	}
	switch status, text, _ := strings.Cut(strings.TrimSpace(line), " "); status {
	case "ok":
		return text, nil
	case "missing":
		return "", fmt.Errorf("%w: %s", errMissing, text)
	default:
		return "", errors.New(text)
	}
}

func (s *server) exchange(request string) (string, error) {
	if err := resume(s.cmd.Process); err != nil {
		return "", err
	}
	if _, err := fmt.Fprintln(s.in, request); err != nil {
		return "", err
	}
	line, err := s.replies.ReadString('\n')
	if err != nil {
		return "", err
	}
	return line, suspend(s.cmd.Process)
}

func (s *server) askTime(request string) (time.Duration, error) {
	reply, err := s.ask(request)
	if err != nil {
		return 0, err
	}
	nanoseconds, err := strconv.ParseInt(reply, 10, 64)
	return time.Duration(nanoseconds), err
}

func (s *server) close() {
	if s.cmd != nil {
		// It holds nothing worth saving, and may have ended already.
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
	}
}

// environWithoutCoreType drops the settings that some machines have for the sake of an old
// OpenBLAS, and that hold a current one to slower kernels.
func environWithoutCoreType() []string {
	return slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return name == "OPENBLAS_CORETYPE" || name == "OPENBLAS_L2_SIZE"
	})
}
