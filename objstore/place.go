package objstore

import (
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
)

// A file's version on a disk is its time and its place: the machine, and the
// folder on it. Each node may have a copy of a file, with a time of its own, so
// only the times of one place are compared.

var hostname = sync.OnceValues(os.Hostname)

// placeOf names a folder in a way that no other folder, here or elsewhere, shares.
func placeOf(folder string) string {
	host, _ := hostname() // the numbers alone will do
	hash := fnv.New64a()
	if info, err := os.Stat(folder); err == nil {
		fmt.Fprintln(hash, host, identityOf(folder, info))
	}
	return strconv.FormatUint(hash.Sum64(), 36)
}

func timeOf(info fs.FileInfo) string { return strconv.FormatInt(info.ModTime().UnixNano(), 36) }

func versionOf(info fs.FileInfo, place string) string { return timeOf(info) + "@" + place }

// growing starts the version of a file that may grow.
const growing = "+"

// Growing returns a version under which [Disk] opens a file even if it has become
// longer, and reads only the Size that is asked for. The disk cannot tell whether
// those bytes are still the same, so the reader must check them.
func Growing(version string) string { return growing + version }

// rewritten reports whether a file in a folder is known not to be of a version.
func rewritten(info fs.FileInfo, folder, version string) bool {
	time, place, ok := strings.Cut(strings.TrimPrefix(version, growing), "@")
	return ok && time != timeOf(info) && place == placeOf(folder)
}
