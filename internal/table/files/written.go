package files

import (
	"fmt"
	"strings"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// This file is what a writer of folders must know to be read back.

// IncompleteMarker names the file that a folder has while it is being written.
const IncompleteMarker = "_INCOMPLETE"

// Incomplete returns the error for a folder that has the marker.
func Incomplete(folder string) error {
	return pgerror.New(pgerror.ObjectInUse, "folder \"%s\" is incomplete: a COPY is writing it, or was cut off", strings.TrimSuffix(folder, "/")).
		WithHint("If no COPY is running, write the folder again with the option OVERWRITE.")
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
