package files

import (
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
)

// partition is a key=value folder on the way to a file.
type partition struct {
	key   string
	value types.Value // text
	// written is the key's type, if the name of the file gives it.
	written types.Type
}

func isPartition(o objstore.Object) bool {
	return o.Folder && strings.IndexByte(path.Base(o.Path), '=') > 0
}

func partitionsOf(root, file string) (partitions []partition) {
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
		partitions = append(partitions, partition{key: unescape(key), value: value})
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

// guessType returns a type that loses nothing of the value, so "007" stays
// text. But "01" is a number, since it is a month, a day or an hour.
func (p partition) guessType() types.Type {
	text := p.value.S
	n, _ := strconv.ParseInt(text, 10, 64)
	day, notDate := time.Parse(time.DateOnly, text)
	switch {
	case !p.written.Is(types.KindUnknown) && p.fits(p.written):
		return p.written
	case p.value.Null:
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

// fits reports whether the value can be read as a type.
func (p partition) fits(t types.Type) bool {
	_, err := types.Parse(t.Dynamic(), p.value.S, &types.Settings{})
	return p.value.Null || err == nil
}
