package hub

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"strings"
)

var (
	checksum    = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	errChecksum = errors.New("wrong checksum; try again")
)

func (d description) hasChecksum() bool { return checksum.MatchString(d.tag) }

// verify holds a file to its tag or, where a mirror gives no checksum, to its own syntax.
func (d description) verify(ctx context.Context, content *io.SectionReader) error {
	if !d.hasChecksum() {
		return checkSyntax(content, d.file)
	}
	digest := sha256.New()
	if len(d.tag) == 2*sha1.Size {
		digest = sha1.New()
		fmt.Fprintf(digest, "blob %d\x00", content.Size())
	}
	for {
		_, err := io.CopyN(digest, content, 16<<20)
		if err == io.EOF {
			break
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	if d.tag != fmt.Sprintf("%x", digest.Sum(nil)) {
		return errChecksum
	}
	return nil
}

func checkSyntax(content *io.SectionReader, file string) error {
	isJSON := path.Ext(file) == ".json" && content.Size() <= largestText
	limit := int64(512)
	if isJSON {
		limit = largestText
	}
	data, err := io.ReadAll(io.LimitReader(content, limit))
	switch {
	case err != nil:
		return err
	case strings.HasPrefix(http.DetectContentType(data), "text/html"):
		return errWebPage
	case isJSON && !json.Valid(data):
		return errors.New("the reply is not whole JSON; try again")
	}
	return nil
}
