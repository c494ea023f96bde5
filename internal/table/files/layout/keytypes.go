package layout

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/types"
)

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
func restoreKeyTypes(partitions []Partition, name string) {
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
