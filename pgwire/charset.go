package pgwire

import (
	"slices"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/dfd-sql/dfd/internal/charset"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// charset returns the encoding that the client has asked for.
func (c *conn) charset() *charset.Charset {
	if c.session == nil {
		return charset.UTF8
	}
	return c.session.Charset()
}

// shown returns a name or a message as the client can take it.
func (c *conn) shown(text string) string { return c.charset().Approximate(printable(text)) }

// decodeMessage turns the SQL and the names in a message into UTF-8.
func (c *conn) decodeMessage(message pgproto3.FrontendMessage) error {
	from := c.charset()
	if !from.Converts() {
		return nil
	}
	var texts []*string
	switch m := message.(type) {
	case *pgproto3.Query:
		texts = []*string{&m.String}
	case *pgproto3.Parse:
		texts = []*string{&m.Name, &m.Query}
	case *pgproto3.Bind:
		texts = []*string{&m.DestinationPortal, &m.PreparedStatement}
	case *pgproto3.Describe:
		texts = []*string{&m.Name}
	case *pgproto3.Execute:
		texts = []*string{&m.Portal}
	case *pgproto3.Close:
		texts = []*string{&m.Name}
	}
	for _, text := range texts {
		decoded, err := from.AppendDecoded(nil, []byte(*text))
		if err != nil {
			return err
		}
		*text = string(decoded)
	}
	return nil
}

// decodeValue returns a parameter with its text in UTF-8. Nil is NULL.
func decodeValue(from *charset.Charset, t types.Type, data []byte, isBinary bool) ([]byte, error) {
	switch {
	case !from.Converts() || data == nil:
		return data, nil
	case !isBinary || isText(t):
		return from.AppendDecoded([]byte{}, data)
	case holdsText(t) && hasHighBytes(data):
		return nil, errBinaryText(t, from)
	}
	return data, nil
}

// encodeValue converts the value that starts at a position of dst, and runs to its end.
func encodeValue(to *charset.Charset, t types.Type, dst []byte, start int, isBinary bool) ([]byte, error) {
	switch value := dst[start:]; {
	case !isBinary || isText(t):
		return to.AppendEncoded(dst[:start], value)
	case holdsText(t) && hasHighBytes(value):
		return dst, errBinaryText(t, to)
	}
	return dst, nil
}

// isText reports whether a type's binary form is text, after at most a byte for its version.
func isText(t types.Type) bool {
	if t.IsArray() {
		return false
	}
	switch t.Category() {
	case types.CategoryString, 'E':
		return true
	}
	return t.Is(types.KindJSON) || t.Is(types.KindJSONB) || t.Is(types.KindJSONPath) || t.Is(types.KindUnknown)
}

// holdsText reports whether a type's binary form may have text between its lengths.
func holdsText(t types.Type) bool {
	if t.IsArray() {
		return isText(t.Element()) || holdsText(t.Element())
	}
	return t.Is(types.KindRecord)
}

func hasHighBytes(data []byte) bool {
	return slices.ContainsFunc(data, func(b byte) bool { return b >= utf8.RuneSelf })
}

func errBinaryText(t types.Type, c *charset.Charset) error {
	return pgerror.Unsupported("the binary form of %s in the client encoding %s", t, c.Name).
		WithHint("Use the text form, or UTF8.")
}
