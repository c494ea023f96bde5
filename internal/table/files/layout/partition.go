package layout

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
)

// Partition is a key=value folder on the way to a file.
type Partition struct {
	Key   string
	Value types.Value // text
	// written is the key's type, if the name of the file gives it.
	written types.Type
}

// IsPartition reports whether an object is a key=value folder.
func IsPartition(o objstore.Object) bool {
	return o.Folder && strings.IndexByte(path.Base(o.Path), '=') > 0
}

// PartitionsOf returns the partitions between a root folder and a file.
func PartitionsOf(root, file string) (partitions []Partition) {
	if root == "" {
		return nil
	}
	folders, name := path.Split(strings.TrimPrefix(file, root))
	for folder := range strings.SplitSeq(folders, "/") {
		key, text, found := strings.Cut(folder, "=")
		if !found || key == "" {
			continue
		}
		value := types.TextValue(unescape(text))
		if text == "__HIVE_DEFAULT_PARTITION__" || text == "NULL" {
			value = types.Null
		}
		key = unescape(key)
		for slices.ContainsFunc(partitions, func(p Partition) bool { return p.Key == key }) {
			key += "_1" // as for a name that a file has twice
		}
		partitions = append(partitions, Partition{Key: key, Value: value})
	}
	restoreKeyTypes(partitions, name)
	return partitions
}

func unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil && types.CheckText(plain) == nil {
		return plain
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

// GuessType returns a type that loses nothing of the value, so "007" stays
// text. But "01" is a number, since it is a month, a day or an hour.
func (p Partition) GuessType() types.Type {
	text := p.Value.S
	n, _ := strconv.ParseInt(text, 10, 64)
	day, notDate := time.Parse(time.DateOnly, text)
	switch {
	case !p.written.Is(types.KindUnknown) && p.Fits(p.written):
		return p.written
	case p.Value.Null:
		return types.Unknown
	case strconv.FormatInt(n, 10) == text, len(text) == 2 && "0"+strconv.FormatUint(uint64(n), 10) == text:
		return types.Int8
	case notDate == nil && day.Year() > 0:
		return types.Date
	case isTimestamp(text, time.DateTime), isTimestamp(text, "2006-01-02T15:04:05"):
		return types.Timestamp
	case isTimestamp(text, time.RFC3339), isTimestamp(text, time.DateTime+"Z07"), isTimestamp(text, time.DateTime+"Z07:00"):
		return types.TimestampTZ
	case text == "true" || text == "false":
		return types.Bool
	}
	return types.Text
}

// isTimestamp reports whether a text has a layout, perhaps with microseconds.
func isTimestamp(text, layout string) bool {
	t, err := time.Parse(layout, text)
	return err == nil && t.Year() > 0 && t.Nanosecond()%1000 == 0
}

// Fits reports whether the value can be read as a type.
func (p Partition) Fits(t types.Type) bool {
	_, err := p.As(t)
	return err == nil
}

// As returns the value in a type, and in the dynamic form if that is numeric.
func (p Partition) As(t types.Type) (types.Value, error) {
	if p.Value.Null {
		return types.Null, nil
	}
	return types.Parse(t.Dynamic(), p.Value.S, &types.Settings{})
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
