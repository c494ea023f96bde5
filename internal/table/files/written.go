package files

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// This file is what a writer of folders must know to be read back.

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

// PartitionFolder returns the name of the key=value folder for a value.
func PartitionFolder(key string, t types.Type, v types.Value) string {
	const null = "__HIVE_DEFAULT_PARTITION__"
	text := null
	switch {
	case v.Null:
	case t.Is(types.KindBool):
		text = fmt.Sprint(v.Bool())
	default:
		text = types.Format(t, v, &types.Settings{})
		text = escape(text, strings.EqualFold(text, "NULL") || text == null)
	}
	return escape(key, strings.HasPrefix(key, ".")) + "=" + text
}

// keyTypesPattern matches what KeyTypesTag returns, before a file's extension.
var keyTypesPattern = regexp.MustCompile(`\.keys-([0-9m-]+)\.`)

// KeyTypesTag returns the part of a file's name that gives the types of the keys of
// the folders around it, as OIDs with any modifier: ".keys-25-1700m327686".
// A name serves every format, and appears and goes together with its rows.
func KeyTypesTag(keys []types.Type) string {
	const most = 12 // a name has at most 255 bytes
	if len(keys) == 0 {
		return ""
	}
	tag := []byte(".keys")
	for _, t := range keys[max(0, len(keys)-most):] {
		tag = fmt.Appendf(tag, "-%d", t.OID())
		if t.Typmod() >= 0 {
			tag = fmt.Appendf(tag, "m%d", t.Typmod())
		}
	}
	return string(tag)
}

// restoreKeyTypes gives the innermost partitions the types that a file's name has for them.
func restoreKeyTypes(partitions []partition, name string) {
	if len(partitions) == 0 || !strings.Contains(name, ".keys-") {
		return
	}
	match := keyTypesPattern.FindStringSubmatch(name)
	if match == nil || !copiedPattern.MatchString(name) {
		return
	}
	keys := strings.Split(match[1], "-")
	for i := 1; i <= min(len(keys), len(partitions)); i++ {
		number, modifier, modified := strings.Cut(keys[len(keys)-i], "m")
		oid, _ := strconv.ParseUint(number, 10, 32)
		t, known := types.ByOID(uint32(oid))
		if typmod, err := strconv.ParseInt(modifier, 10, 32); modified && err == nil {
			t = t.WithTypmod(int32(typmod))
		}
		if known {
			partitions[len(partitions)-i].written = t
		}
	}
}

// escape hides the bytes that Hive does. With first, it hides the first as
// well, for a text that would otherwise mean something else.
func escape(text string, first bool) string {
	var escaped strings.Builder
	for i, c := range []byte(text) {
		if first && i == 0 || c < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7f{[]^", c) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}
