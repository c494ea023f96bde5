// Package layout is the conventions of a folder of data files, which its writers
// and its readers share: the key=value folders of partitions, and the markers
// with which COPY keeps readers from seeing half of its work.
package layout

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// IncompleteMarker names what a folder has while a COPY writes it.
	IncompleteMarker = "_INCOMPLETE"
	// AbandonedFolder holds an empty file for each writer that was taken for dead, and
	// may not be. The name of each is the prefix of files that readers skip.
	AbandonedFolder = "_ABANDONED"
	// PartPrefix starts the name of every file of rows. The ID of its job follows.
	PartPrefix = "part-"
	// JobIDLength is the number of characters in that ID.
	JobIDLength = 10
)

// copiedPattern tells the files that COPY writes from those of other programs.
var copiedPattern = regexp.MustCompile(fmt.Sprintf(`^%s[a-z2-7]{%d}-[a-z2-7]+-\d+\.`, PartPrefix, JobIDLength))

// Incomplete returns the error for a folder that has the marker.
func Incomplete(folder string) error {
	folder = strings.TrimSuffix(folder, "/")
	return pgerror.New(pgerror.ObjectInUse,
		"folder \"%s\" is incomplete: a COPY is writing it, or was cut off", folder).
		WithHint("If no COPY is running, the next COPY to the folder repairs it, even an APPEND of no rows.")
}

// IsAbandoned reports whether a file's name has one of the prefixes in an AbandonedFolder.
func IsAbandoned(file string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		return len(prefix) >= len(PartPrefix)+JobIDLength && strings.HasPrefix(path.Base(file), prefix)
	})
}

// PartitionParents returns the folders of which one is a partition, the nearest first.
func PartitionParents(folder string) (parents []string) {
	for {
		parent, name := path.Split(strings.TrimSuffix(folder, "/"))
		if strings.IndexByte(name, '=') <= 0 || strings.HasSuffix(parent, "://") {
			return parents
		}
		folder = parent
		parents = append(parents, parent)
	}
}

// IsDenied reports whether a store refused access. One may have rights to a partition, and none above it.
func IsDenied(err error) bool {
	return err != nil && pgerror.CodeOf(err) == pgerror.InsufficientPrivilege
}

// IsCopied reports whether a file is named as COPY names them.
func IsCopied(file string) bool { return copiedPattern.MatchString(path.Base(file)) }
