package hub

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hilo/hilo/infer/internal/files"
)

// firstSet returns the first of the variables that has a value, or "".
func firstSet(variables ...string) string {
	for _, name := range variables {
		if os.Getenv(name) != "" {
			return name
		}
	}
	return ""
}

func isTrue(variable string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(os.Getenv(variable)))
}

// seconds returns a variable's duration, or 0 if it has none.
func seconds(variable string) time.Duration {
	n, err := strconv.ParseFloat(os.Getenv(variable), 64)
	if err != nil || !(n > 0) {
		return 0
	}
	return time.Duration(min(n, 1e6) * float64(time.Second))
}

func endpoint() (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/"))
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, errors.New("HF_ENDPOINT is not an address that starts with https:// or http://")
	}
	return u, nil
}

// locate returns the path that one of the variables gives, or else the one of that name in Hugging Face's folder.
func locate(name string, variables ...string) (string, error) {
	if variable := firstSet(variables...); variable != "" {
		return expand(os.Getenv(variable))
	}
	home := cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), "~/.cache"), "huggingface"))
	return expand(filepath.Join(home, name))
}

var variableInPath = regexp.MustCompile(`\$\w+|\$\{\w+\}`)

// expand fills in a leading ~ and any variables that are set. A Dockerfile or a .env file leaves those to the program.
func expand(path string) (string, error) {
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("no place for downloads; set HF_HOME to a full path: %w", err)
		}
		path = home + path[1:]
	}
	path = variableInPath.ReplaceAllStringFunc(path, func(reference string) string {
		if value, set := os.LookupEnv(strings.Trim(reference, "${}")); set {
			return value
		}
		return reference
	})
	return filepath.Clean(path), nil
}

// userToken looks where the Python tools do.
func userToken() (string, error) {
	if isTrue("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
		return "", nil
	}
	token := strings.TrimSpace(cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN")))
	path, err := locate("token", "HF_TOKEN_PATH")
	if token != "" || err != nil { // without a home there is no saved token
		return token, nil
	}
	data, err := readText(files.Disk, path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("reading the token: %w", err)
	}
	return strings.TrimSpace(string(data)), nil
}
